// One request to the fake GitHub with its reply, as the fake records it.

export interface Exchange {
  method: string;
  /** Below the API's root. */
  path: string;
  query: string;
  request: unknown;
  status: number;
  reply: unknown;
}

/** Lists what is wrong with an exchange. */
export type Check = (exchange: Exchange) => string[];
