import type http from 'node:http';
import { json } from 'node:stream/consumers';
import type { TestContext } from 'node:test';

import { listen, target } from './support';

/** How a scripted enforcer answers. */
export interface Script {
  status?: number;
  json?: unknown;
  text?: string;
  fault?: 'reset' | 'hang' | 'stall';
  finishStatus?: number;
  renewStatus?: number;
}

interface Call {
  authorization: string | undefined;
  body: Record<string, unknown>;
}

type Kind = 'checks' | 'finishes' | 'renewals';
export type Scripted = Record<Kind, Call[]> & { url: string };

const kinds: Record<string, Kind | undefined> = {
  [`/v1/check/${target}`]: 'checks',
  '/v1/finish': 'finishes',
  '/v1/renew': 'renewals',
};

/** Runs an enforcer that records its calls, and answers each as told once `gate` has settled. */
export async function startScripted(t: TestContext, script: Script, gate?: (kind: Kind) => unknown): Promise<Scripted> {
  const calls: Record<Kind, Call[]> = { checks: [], finishes: [], renewals: [] };

  async function answer(req: http.IncomingMessage, res: http.ServerResponse): Promise<void> {
    const kind = kinds[req.url ?? ''];
    if (kind === undefined) {
      throw new Error(`unexpected call to ${String(req.url)}`);
    }
    const body = (await json(req)) as Call['body'];
    const count = calls[kind].push({ authorization: req.headers.authorization, body });
    await gate?.(kind);
    if (kind === 'checks') {
      answerCheck(script, res);
    } else {
      const status = kind === 'finishes' ? script.finishStatus : script.renewStatus;
      res.writeHead(count === 1 ? (status ?? 204) : 204).end();
    }
  }

  const port = await listen(t, (req, res) => void answer(req, res));
  return { ...calls, url: `http://127.0.0.1:${port}` };
}

function answerCheck(script: Script, res: http.ServerResponse): void {
  if (script.fault === 'reset') {
    res.destroy();
  } else if (script.fault === 'stall') {
    res.write('{"allowed":');
  } else if (script.fault === undefined) {
    res.writeHead(script.status ?? 200, { location: `/v1/check/${target}` });
    res.end(script.text ?? JSON.stringify(script.json));
  }
}
