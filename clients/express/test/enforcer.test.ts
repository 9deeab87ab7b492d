import assert from 'node:assert/strict';
import { once } from 'node:events';
import { it, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import express5, { type Express, type Response } from 'express';

import { rateLimit, setCost, type HeadgateError, type Options } from '../src';
import { eventually, expresses, get, head, listen, patienceMs, send, startEnforcer, target, token } from './support';

/** Runs an application behind the middleware, whose handler does what the query says. */
async function openShop(t: TestContext, app: Express, options: Partial<Options> & { url: string }) {
  const errors: HeadgateError[] = [];
  const streams: Response[] = [];
  app.use(
    rateLimit({
      target,
      token,
      timeoutMs: patienceMs,
      attributes: (req) => ({ user: req.get('x-user') ?? req.ip }),
      onError: (error) => errors.push(error),
      ...options,
    }),
  );
  app.use((req, res) => {
    setCost(res, Number(req.query.cost));
    res.status(Number(req.query.status ?? 200));
    if ('stay' in req.query) {
      streams.push(res);
      res.flushHeaders();
    } else {
      res.end();
    }
  });
  const port = await listen(t, app);

  /** Makes requests in turn over one connection, and gives their statuses. */
  async function statuses(count: number, path: string, user?: string): Promise<number[]> {
    const request = head(`GET ${path} HTTP/1.1`, 'Host: shop.example', ...(user ? [`X-User: ${user}`] : []));
    const socket = send(port, '');
    const got = [];
    while (got.length < count) {
      socket.write(request);
      got.push(Number(String(await once(socket, 'data')).split(' ')[1]));
    }
    socket.destroy();
    return got;
  }

  /** Opens a response that goes on, and gives both of its ends. */
  async function stay(path: string, user: string) {
    const socket = send(port, head(`GET ${path} HTTP/1.1`, 'Host: shop.example', `X-User: ${user}`)).setTimeout(0);
    await once(socket, 'data');
    const res = streams.pop();
    assert.ok(res);
    return { socket, res };
  }
  return { port, errors, statuses, stay };
}

for (const [version, express] of expresses) {
  it(`${version} against the real enforcer`, async (t) => {
    const url = await startEnforcer(t);
    const { port, errors, statuses, stay } = await openShop(t, express(), { url });

    await t.test('each user has an allowance, and the others that of their address', async () => {
      assert.equal((await get(port, '/api', 'X-User: ann')).headers['x-ratelimit-remaining'], '1');
      assert.deepEqual(await statuses(1, '/api', 'ann'), [200]);
      const denial = await get(port, '/api', 'X-User: ann');
      assert.deepEqual([denial.status, denial.headers['content-type']], [429, 'application/json']);
      assert.deepEqual(JSON.parse(denial.body), {
        error: 'Too Many Requests',
        retryAfter: Number(denial.headers['retry-after']),
        limitName: 'per-user',
      });
      assert.deepEqual(await statuses(1, '/api', 'bob'), [200]);
      assert.deepEqual(await statuses(3, '/api'), [200, 200, 429]);
    });

    await t.test('a leaky bucket spaces requests', async () => {
      const began = performance.now();
      assert.deepEqual(await statuses(2, '/paced', 'ann'), [200, 200]);
      assert.ok(performance.now() - began >= 490);
    });

    await t.test('only failed logins count', async () => {
      assert.deepEqual(await statuses(4, '/login', 'ann'), [200, 200, 200, 200]);
      assert.deepEqual(await statuses(3, '/login?status=401', 'bob'), [401, 401, 429]);
    });

    await t.test("the handler's cost is charged", async () => {
      assert.deepEqual(await statuses(3, '/chat?cost=60', 'ann'), [200, 200, 429]);
    });

    await t.test('hanging up saves nothing', async () => {
      const abandoned = await stay('/answer?stay&cost=0', 'eve');
      abandoned.socket.destroy();
      const { socket, res } = await stay('/chat?stay', 'eve');
      socket.destroy();
      await once(res, 'close');
      for (let total = 1; total <= 50; total++) {
        setCost(res, total);
        await sleep(total % 5);
      }
      const left = async () => (await get(port, '/chat?cost=0', 'X-User: eve')).headers['x-ratelimit-remaining'];
      await eventually('the running total is charged, once', async () => (await left()) === '49');
      assert.deepEqual(await statuses(1, '/answer', 'eve'), [429]);
    });

    await t.test('a slot is held until the response ends or the client leaves', async () => {
      assert.deepEqual(await statuses(20, '/slot', 'ann'), Array<number>(20).fill(200));
      const { socket } = await stay('/slot?stay', 'bob');
      assert.deepEqual(await statuses(1, '/slot', 'bob'), [429]);
      socket.destroy();
      await eventually('the slot is free', async () => (await statuses(1, '/slot', 'bob'))[0] === 200);
    });

    await t.test('no odd request gets past a limit', async () => {
      for (const [path, ...headers] of [
        ['/closed/door', 'X-Bad: \xff\xfe', "!#$%&'*+-.^_`|~: odd", '__proto__: x'],
        ['/closed/door', `X-Pad: ${'"'.repeat(15_000)}`],
        ['/closed/door', ...Array.from({ length: 900 }, (_, i) => `X-${i}: v`)],
        ['/closed/door', 'X-Forwarded-For: not an address'],
        ['http://other.example/closed/door'],
        ['/closed\\door#x'],
        ['/CLOSED/Door/'],
      ] as const) {
        assert.equal((await get(port, path, ...headers)).status, 429, `${path} ${String(headers[0]).slice(0, 30)}`);
      }
      assert.deepEqual(errors, []);
    });

    await t.test('a cost that the enforcer refuses does not fail open', async (t) => {
      const shop = await openShop(t, express(), { url, cost: () => -1 });
      assert.deepEqual(await shop.statuses(1, '/'), [400]);
      assert.match(String(shop.errors[0]), /cost/);
    });

    await t.test('an unknown target passes, and a wrong token is an outage', async (t) => {
      const deleted = await openShop(t, express(), { url, target: 'shop/deleted', failClosed: true });
      assert.deepEqual([await deleted.statuses(1, '/closed/door'), deleted.errors[0]?.code], [[200], 'unknown-target']);
      const stranger = await openShop(t, express(), { url, token: 'wrong', failClosed: true });
      assert.deepEqual([await stranger.statuses(1, '/'), stranger.errors[0]?.code], [[503], 'call-failed']);
    });
  });
}

// This takes a minute, which is how long the enforcer keeps a slot that nobody renews.
it('a stream keeps its slot past the lease', async (t) => {
  const url = await startEnforcer(t);
  const { errors, statuses, stay } = await openShop(t, express5(), { url });
  await stay('/slot?stay', 'ann');
  // Bob's slot is taken later, by an application that then dies.
  const body = JSON.stringify({ path: '/slot', attributes: { user: 'bob' } });
  await fetch(`${url}/v1/check/${target}`, { method: 'POST', body, headers: { authorization: `Bearer ${token}` } });
  assert.deepEqual(await statuses(1, '/slot', 'bob'), [429]);
  await sleep(59_000);
  await eventually("bob's slot is free", async () => (await statuses(1, '/slot', 'bob'))[0] === 200);
  assert.deepEqual([await statuses(1, '/slot', 'ann'), errors], [[429], []]);
});
