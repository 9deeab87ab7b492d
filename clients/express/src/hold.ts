import type { Socket } from 'node:net';

import type { Request, Response } from 'express';

import type { Client } from './client';
import { APIError } from './transport';

// The most that the enforcer accepts. It would refuse a finish with more, and so neither charge
// it nor free the slot.
const maxCost = 1e12;

const costs = new WeakMap<Response, number | undefined>();
const finishes = new WeakMap<Socket, Promise<unknown>>();

/**
 * States what a request really cost, for limits with a `responseCost`. The last value set before
 * the response ends, or the client leaves, is charged. Fractions round up, and a value that is
 * negative or not a number means none.
 */
export function setCost(res: Response, cost: number): void {
  costs.set(res, cost >= 0 ? Math.min(Math.ceil(cost), maxCost) : undefined);
}

/** Reports whether the response is complete or the client has left. */
export function isOver(req: Request, res: Response): boolean {
  return res.writableFinished || res.destroyed || req.socket.destroyed;
}

/** Calls back once, as soon as `isOver`. */
export function whenOver(req: Request, res: Response, callback: () => void): void {
  if (isOver(req, res)) {
    callback();
    return;
  }
  // A pipelined response that is still waiting its turn is not told when the socket closes.
  const { socket } = req;
  let called = false;
  const over = () => {
    res.off('finish', over).off('close', over);
    socket.off('close', over);
    if (!called) {
      called = true;
      callback();
    }
  };
  res.on('finish', over).on('close', over);
  socket.on('close', over);
}

/**
 * Settles once the last request on this connection has been finished. A client gets its response
 * before that, and its next request must not be denied for the slot that it has just left.
 */
export function earlierFinish(req: Request): Promise<unknown> | undefined {
  return finishes.get(req.socket);
}

/** Keeps a ticket alive until the response is over, then reports the outcome. */
export function hold(client: Client, req: Request, res: Response, ticket: string, renewAfterMs = 0): void {
  const stopRenewing = renewAfterMs > 0 ? renew(client, req, ticket, renewAfterMs) : undefined;
  const { socket } = req;
  whenOver(req, res, () => {
    stopRenewing?.();
    const status = res.headersSent ? res.statusCode : undefined;
    const finish = client.post('/v1/finish', JSON.stringify({ ticket, status, cost: costs.get(res) })).catch((cause: unknown) => {
      client.report(req, 'finishing', cause);
    });
    const earlier = finishes.get(socket);
    finishes.set(socket, earlier?.then(() => finish) ?? finish);
  });
}

function renew(client: Client, req: Request, ticket: string, intervalMs: number): () => void {
  let stopped = false;
  const timer = setInterval(() => {
    client.post('/v1/renew', JSON.stringify({ ticket })).catch((cause: unknown) => {
      if (stopped) {
        return; // the finish overtook it
      }
      client.report(req, 'renewing', cause);
      if (cause instanceof APIError && cause.status < 500) {
        stop(); // the ticket is no longer good
      }
    });
  }, intervalMs).unref();
  function stop() {
    stopped = true;
    clearInterval(timer);
  }
  return stop;
}
