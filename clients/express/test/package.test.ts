import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { packageDir, startEnforcer, target, token } from './support';

// Compiled both as an ES module and as CommonJS, against the types in the tarball.
const app = (url: string) => `
import type { AddressInfo } from 'node:net';
import express from 'express';
import { rateLimit, setCost } from '@headgate-dev/express';

const app = express();
app.use(rateLimit({
  url: '${url}', target: '${target}', token: '${token}', timeoutMs: 30000,
  attributes: (req) => ({ user: req.get('x-user') ?? req.ip }),
}));
app.get('/api', (req, res) => {
  setCost(res, 1);
  res.end();
});
const server = app.listen(0, '127.0.0.1', async () => {
  const url = 'http://127.0.0.1:' + (server.address() as AddressInfo).port + '/api';
  for (let i = 0; i < 3; i++) {
    console.log((await fetch(url, { headers: { 'x-user': process.argv[1] } })).status);
  }
  server.close().closeAllConnections();
});
`;

it('installs from its tarball, and serves an ES module and a CommonJS app', async (t) => {
  const dir = mkdtempSync(path.join(tmpdir(), 'headgate-app-'));
  t.after(() => {
    rmSync(dir, { recursive: true });
  });
  const run = async (cwd: string, command: string, ...args: string[]) =>
    (await promisify(execFile)(command, args, { cwd, timeout: 180_000, env: { ...process.env, NO_COLOR: '1' } })).stdout;

  await run(packageDir, 'npm', 'pack', '--pack-destination', dir);
  const [tarball = ''] = readdirSync(dir);
  const lock = JSON.parse(readFileSync(path.join(packageDir, 'package-lock.json'), 'utf8')) as {
    packages: Record<string, { version: string } | undefined>;
  };
  const peers = ['express', '@types/express', '@types/node'].map(
    (name) => `${name}@${String(lock.packages[`node_modules/${name}`]?.version)}`,
  );
  writeFileSync(path.join(dir, 'package.json'), '{}');
  await run(dir, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', `./${tarball}`, ...peers);

  const source = app(await startEnforcer(t));
  writeFileSync(path.join(dir, 'app.mts'), source);
  writeFileSync(path.join(dir, 'app.cts'), source);
  const tsc = path.join(packageDir, 'node_modules/typescript/bin/tsc');
  await run(dir, process.execPath, tsc, '--strict', '--skipLibCheck', '--module', 'node16', 'app.mts', 'app.cts');
  for (const file of ['app.mjs', 'app.cjs']) {
    assert.equal(await run(dir, process.execPath, file), '200\n200\n429\n', file);
  }
});

it('names no registry in its lock file', () => {
  assert.doesNotMatch(readFileSync(path.join(packageDir, 'package-lock.json'), 'utf8'), /"resolved"/);
});
