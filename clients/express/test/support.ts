import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import net from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import express5 from 'express';

export const packageDir = path.join(__dirname, '../..');
export const testdata = path.join(packageDir, '../testdata');
export const target = 'shop/orders';
export const token = 's3cret';
export const readToken = 'reads';
export const grantToken = 'grants';

/** How long a test waits for what should happen at once. */
export const patienceMs = 30_000;

export const expresses = Object.entries({
  'Express 4': createRequire(__filename)('express4') as typeof express5,
  'Express 5': express5,
});

export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + patienceMs;
  while (!(await holds())) {
    if (Date.now() > deadline) {
      throw new Error(`gave up waiting until ${what}`);
    }
    await sleep(5);
  }
}

/** Serves on a free loopback port until the test ends. */
export async function listen(t: TestContext, listener: http.RequestListener): Promise<number> {
  const server = http.createServer(listener).listen(0, '127.0.0.1');
  t.after(() => {
    server.close().closeAllConnections();
  });
  await once(server, 'listening');
  return (server.address() as net.AddressInfo).port;
}

export const head = (...lines: string[]) => `${lines.join('\r\n')}\r\n\r\n`;

/** Writes to a new connection, one byte for each character. */
export function send(port: number, bytes: string): net.Socket {
  const socket = net.connect(port, '127.0.0.1');
  socket.setTimeout(patienceMs, () => socket.destroy(new Error('no response')));
  socket.write(bytes, 'latin1');
  return socket;
}

export interface Reply {
  status: number;
  headers: Record<string, string | undefined>;
  body: string;
}

/** Sends a request's head as it is, and reads a response that is not chunked. */
export async function ask(port: number, ...lines: string[]): Promise<Reply> {
  const [top = '', body = ''] = (await text(send(port, head(...lines, 'Connection: close')))).split('\r\n\r\n');
  const [statusLine = '', ...fields] = top.split('\r\n');
  const headers = fields.map((field) => field.split(': ')).map(([name = '', value]) => [name.toLowerCase(), value] as const);
  return { status: Number(statusLine.split(' ')[1]), headers: Object.fromEntries(headers), body };
}

export const get = (port: number, url: string, ...headers: string[]) =>
  ask(port, `GET ${url} HTTP/1.1`, 'Host: shop.example', ...headers);

/** Runs the binary in HEADGATE_ENFORCER, or else bin/enforcer, on the shared policies. */
export async function startEnforcer(t: TestContext): Promise<string> {
  const dir = mkdtempSync(path.join(tmpdir(), 'headgate-'));
  const tokenFlags = Object.entries({ check: token, 'usage-read': readToken, 'usage-grant': grantToken }).flatMap(([name, value]) => {
    writeFileSync(path.join(dir, name), value);
    return [`--${name}-token-file`, path.join(dir, name)];
  });
  const enforcer = spawn(process.env.HEADGATE_ENFORCER ?? path.join(packageDir, '../../bin/enforcer'), [
    ...['--policies', path.join(testdata, 'policies.yaml'), ...tokenFlags],
    ...['http', 'grpc', 'metrics', 'admin'].flatMap((door) => [`--${door}-addr`, '127.0.0.1:0']),
  ]);
  t.after(() => {
    enforcer.kill('SIGKILL');
    rmSync(dir, { recursive: true });
  });
  return new Promise((resolve, reject) => {
    let output = '';
    for (const input of [enforcer.stdout, enforcer.stderr]) {
      createInterface({ input }).on('line', (line) => {
        output += `${line}\n`;
        if (line.includes('"msg":"listening"') && line.includes('"door":"http"')) {
          resolve(`http://${(JSON.parse(line) as { addr: string }).addr}`);
        }
      });
    }
    enforcer.on('error', (cause) => {
      reject(new Error('run make build, or set HEADGATE_ENFORCER', { cause }));
    });
    enforcer.on('close', () => {
      reject(new Error(`the enforcer did not listen:\n${output}`));
    });
  });
}
