import assert from 'node:assert/strict';
import { it, type TestContext } from 'node:test';

import express5 from 'express';

import { rateLimit, UsageAPIError, UsageClient, type HistoryQuery, type HistoryRow, type UsageClientOptions } from '../src';
import { expresses, get, grantToken, listen, patienceMs, readToken, startEnforcer, token } from './support';

const policy = 'shop/plans';

// The first months fill a page without rows.
const dayIn = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
const sinceLastYear = { from: dayIn(-600), to: dayIn(2) };

/** Runs an application behind the middleware, with a backend that has a client for each token. */
async function openSeller(t: TestContext, express = express5) {
  const url = await startEnforcer(t);
  const app = express();
  app.use(rateLimit({ url, target: 'shop/api', token, timeoutMs: patienceMs, attributes: (req) => ({ user: req.get('x-user') }) }));
  app.use((_req, res) => res.status(204).end());
  const port = await listen(t, app);
  async function expect(user: string, ...statuses: number[]) {
    for (const status of statuses) {
      assert.equal((await get(port, '/', `X-User: ${user}`)).status, status);
    }
  }
  return { port, expect, reads: new UsageClient({ url, policy, token: readToken }), grants: new UsageClient({ url, policy, token: grantToken }) };
}

async function rowsOf(client: UsageClient, query: HistoryQuery): Promise<HistoryRow[]> {
  const rows = [];
  for await (const row of client.history(query)) {
    rows.push(row);
  }
  return rows;
}

for (const [name, express] of expresses) {
  it(`relays the answer at the quota path, in ${name}`, async (t) => {
    const { port, expect } = await openSeller(t, express);
    await expect('ann', 204, 204, 429);
    const { status, headers, body } = await get(port, '/v1/quota', 'X-User: ann');
    assert.deepEqual([status, headers['content-type'], headers['cache-control']], [200, 'application/json', 'no-store']);
    assert.match(body, /^{"limits":\[{"name":"hourly","limit":2,"used":2,"granted":0,"remaining":0,/);
  });
}

it('makes a grant once, and shows it in usage', async (t) => {
  const { expect, reads, grants } = await openSeller(t);
  const key = 'a&b +c';
  await expect(key, 204, 204, 429);
  for (const repeated of [false, true]) {
    const result = await grants.grant({ id: 'order-1', key, limit: 'hourly', amount: 1 });
    assert.deepEqual(result, { repeated, quota: (await reads.usage({ key, limit: 'hourly', tier: undefined }))[0] });
  }
  await expect(key, 204, 429);
  await grants.grant({ id: 'order-2', key, limit: 'spend', amount: 1_500_000 });
  const figures = (await reads.usage({ key })).map((quota) => {
    assert.ok(!quota.unlimited);
    const { resetAt = '', ...rest } = quota;
    assert.equal(Math.round((Date.parse(resetAt) - Date.now()) / 600_000), 6);
    return rest;
  });
  assert.deepEqual(figures, [
    { name: 'hourly', limit: 2, used: 3, granted: 1, remaining: 0 },
    { name: 'spend', unit: 'Money', limit: 5e6, used: 0, granted: 1.5e6, remaining: 6.5e6, budget: '6.50', remainingBudget: '6.50' },
  ]);
  assert.deepEqual(await reads.usage({ key, limit: 'hourly', tier: 'partner' }), [{ name: 'hourly', unlimited: true }]);
});

it('yields every row of the history once', async (t) => {
  const { expect, reads } = await openSeller(t);
  const users = Array.from({ length: 1200 }, (_, i) => `user-${i}`).sort();
  for (const user of users) {
    await expect(user, 204);
  }
  assert.deepEqual((await rowsOf(reads, { ...sinceLastYear, allKeys: true })).map((row) => row.key).sort(), users);
  const [row, ...others] = await rowsOf(reads, { ...sinceLastYear, key: 'user-7' });
  assert.ok(row && [dayIn(-1), dayIn(0)].includes(row.day));
  assert.deepEqual([row, ...others], [{ day: row.day, key: 'user-7', limit: 'hourly', requests: 1, cost: 1, denied: 0 }]);
});

it('fetches a page, however large, only when its rows are wanted', async (t) => {
  let pages = 0;
  const port = await listen(t, (_req, res) => res.end(`{"rows":[{"cost":${++pages}}],"next":"more"${' '.repeat(4 << 20)}}`));
  for await (const row of new UsageClient({ url: `http://127.0.0.1:${port}`, policy, token }).history({ ...sinceLastYear, allKeys: true })) {
    if (row.cost === 3) {
      break;
    }
  }
  assert.equal(pages, 3);
});

it('throws errors that carry the status and the field', async (t) => {
  const { reads, grants } = await openSeller(t);
  const grant = { id: 'order-1', key: 'ann', limit: 'hourly', amount: 1 };
  await grants.grant(grant);
  const misspelt = { key: 'ann', limt: 'hourly' };
  const other = new UsageClient({ url: `http://127.0.0.1:${await listen(t, (_req, res) => res.end('{}'))}`, policy, token });
  const failures: [call: () => Promise<unknown>, status?: number, field?: string][] = [
    [() => grants.grant({ ...grant, amount: NaN }), 400, 'amount'],
    [() => grants.grant({ ...grant, amount: 2 }), 409, 'id'],
    [() => reads.grant(grant), 401, 'Authorization'],
    [() => reads.usage(misspelt), 400, 'limt'],
    [() => rowsOf(reads, { ...sinceLastYear, key: undefined }), 400, 'key'],
    [() => rowsOf(other, { ...sinceLastYear, key: 'ann' })],
  ];
  for (const [call, status, field] of failures) {
    await assert.rejects(call, (error) => {
      assert.ok(error instanceof UsageAPIError);
      assert.deepEqual([error.status, error.field], [status, field]);
      return error.message.includes(field ?? "not the usage API's");
    });
  }
});

it('names an option that is wrong', () => {
  const good = { url: 'http://127.0.0.1:8080', policy: '-/ceiling', token };
  for (const [name, value] of Object.entries({ url: 'enforcer', policy: 'plans', token: '', target: 'shop/api' })) {
    const options: UsageClientOptions = { ...good, [name]: value };
    assert.throws(() => new UsageClient(options), { name: 'TypeError', message: new RegExp(name) });
  }
});
