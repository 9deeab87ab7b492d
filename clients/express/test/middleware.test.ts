import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, it, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import type { Express, RequestHandler } from 'express';

import { rateLimit, setCost, type Options } from '../src';
import { startScripted } from './scripted';
import { eventually, expresses, get, head, listen, patienceMs, send, target } from './support';

const allows = { json: { allowed: true } };
const grantsTicket = { json: { allowed: true, ticket: 't' } };
const request = head('GET / HTTP/1.1', 'Host: shop.example');

const limit = (url: string, options?: Partial<Options>) => rateLimit({ url, target, timeoutMs: patienceMs, ...options });
const ok: RequestHandler = (_req, res) => {
  res.end('handled');
};

/** Gives the check that one request leads to, with the middleware mounted at a path. */
async function checkOf(t: TestContext, app: Express, mount: string, url: string, ...headers: string[]) {
  const enforcer = await startScripted(t, allows);
  await get(await listen(t, app.use(mount, limit(enforcer.url), ok)), url, ...headers);
  return enforcer.checks[0]?.body ?? {};
}

for (const [version, express] of expresses) {
  describe(version, () => {
    it('sends the whole path that Express routes by', async (t) => {
      for (const [url, want] of [
        ['/api?q=1', '/api?q=1'],
        ['/api/login#x?y', '/api/login'],
        ['/api/a\\b?q=1#x', '/api/a/b?q=1'],
        ['http://other.example/api/login?q=1', '/api/login?q=1'],
      ] as const) {
        assert.equal((await checkOf(t, express(), '/api', url)).path, want, url);
      }
    });

    it('follows trust proxy, unless it lets a client choose its address', async (t) => {
      for (const [trust, forwarded, want] of [
        [1, '203.0.113.9, 198.51.100.7', '198.51.100.7'],
        [1, 'garbage', '127.0.0.1'],
        [true, '203.0.113.9', '127.0.0.1'],
      ] as const) {
        const check = await checkOf(t, express().set('trust proxy', trust), '/', '/', `X-Forwarded-For: ${forwarded}`);
        assert.equal(check.ip, want);
      }
    });

    it('sends headers as earlier middleware left them', async (t) => {
      const app = express().use((req, _res, next) => {
        req.headers['x-user'] = 'zoë ☃';
        delete req.headers['x-admin'];
        next();
      });
      const { headers } = await checkOf(t, app, '/', '/', 'X-User: a', 'X-User: b', 'X-Admin: yes');
      assert.deepEqual(headers, { 'x-user': ['zoë ☃'], connection: ['close'] });
    });

    it('awaits attributes, and turns them into text', async (t) => {
      const enforcer = await startScripted(t, allows);
      const attributes = () => Promise.resolve({ id: 0, big: 7n, paid: false, none: null, unset: undefined });
      await get(await listen(t, express().use(limit(enforcer.url, { attributes }), ok)), '/');
      assert.deepEqual(enforcer.checks[0]?.body.attributes, { id: '0', big: '7', paid: 'false' });
    });

    it('does not fail open when attributes or cost fail', async (t) => {
      const enforcer = await startScripted(t, allows);
      for (const [options, status] of [
        [{ attributes: () => Promise.reject(new Error('no user')) }, 500],
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors
        [{ attributes: () => Promise.reject(undefined) }, 500],
        [{ cost: () => NaN, onError: () => undefined }, 400],
      ] as const) {
        const app = express().set('env', 'test').use(limit(enforcer.url, options), ok);
        assert.equal((await get(await listen(t, app), '/')).status, status);
      }
      assert.equal(enforcer.checks.length, 0);
    });

    it('gives the cost, rounded up, to stacked middleware', async (t) => {
      const enforcer = await startScripted(t, grantsTicket);
      const app = express().use(limit(enforcer.url), limit(`${enforcer.url}/`), (_req, res) => {
        setCost(res, 7.2);
        res.end();
      });
      await get(await listen(t, app), '/');
      await eventually('both are finished', () => enforcer.finishes.length === 2);
      assert.deepEqual(
        enforcer.finishes.map((call) => call.body.cost),
        [8, 8],
      );
    });

    it('finishes pipelined requests that never got their turn', async (t) => {
      const enforcer = await startScripted(t, grantsTicket);
      let handled = 0;
      const app = express().use(limit(enforcer.url), () => handled++);
      const socket = send(await listen(t, app), request.repeat(3));
      await eventually('all are handled', () => handled === 3);
      socket.destroy();
      await eventually('all are finished', () => enforcer.finishes.length >= 3);
      await sleep(50);
      assert.equal(enforcer.finishes.length, 3);
    });

    it("checks a connection's next request only after the last is finished", async (t) => {
      let released = false;
      const gate = (kind: string) => kind === 'finishes' && eventually('released', () => released);
      const enforcer = await startScripted(t, grantsTicket, gate);
      const socket = send(await listen(t, express().use(limit(enforcer.url, { onError: () => undefined }), ok)), request);
      await once(socket, 'data');
      socket.write(request);
      await sleep(100);
      assert.equal(enforcer.checks.length, 1);
      released = true;
      await eventually('the second is finished', () => enforcer.finishes.length === 2);
      socket.destroy();
    });

    it('leaves alone a response that was sent during the check', async (t) => {
      let answer = (): unknown => undefined;
      const enforcer = await startScripted(t, { json: { ...grantsTicket.json, headers: { a: 'b' } } }, () => answer());
      let passedOn = false;
      const app = express().use((req, res) => {
        answer = () => res.headersSent || res.status(504).end();
        void limit(enforcer.url)(req, res, () => (passedOn = true));
      });
      assert.equal((await get(await listen(t, app), '/')).status, 504);
      await eventually('the ticket is finished', () => enforcer.finishes.length === 1);
      assert.deepEqual([enforcer.finishes[0]?.body.status, passedOn], [504, false]);
    });

    it('logs an outage once by default, and outlives a hook that throws', async (t) => {
      const warn = t.mock.method(console, 'warn', () => undefined);
      const error = t.mock.method(console, 'error', () => undefined);
      const { url } = await startScripted(t, { fault: 'reset' });
      const onError = () => Promise.reject(new Error('bad hook'));
      const port = await listen(t, express().use(limit(url), limit(url, { onError }), ok));
      assert.deepEqual([(await get(port, '/')).body, (await get(port, '/')).body], ['handled', 'handled']);
      assert.deepEqual([warn.mock.callCount(), error.mock.callCount()], [1, 2]);
      assert.match(String(warn.mock.calls[0]?.arguments[0]), /checking shop\/orders: socket hang up/);
    });
  });
}

it('names a bad option', () => {
  for (const [name, value] of [
    ['url', undefined],
    ['url', 'headgate-default:8080'],
    ['url', 'http://headgate-default:port'],
    ['target', 'orders'],
    ['token', 'two\nlines'],
    ['attributes', { user: 'ann' }],
    ['timeoutMs', NaN],
    ['timeoutMs', '100'],
    ['failClosed', 'false'],
    ['failclosed', true],
  ] as const) {
    assert.throws(() => limit('http://127.0.0.1:8080', { [name]: value }), new RegExp(`^TypeError: headgate: ${name} `));
  }
});
