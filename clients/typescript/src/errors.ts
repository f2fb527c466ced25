import type { ErrorCode } from "./types.ts";

/** What the server has refused, or what no replica could serve before the deadline. */
export class ThreadkeepError<Code extends ErrorCode = ErrorCode> extends Error {
  override readonly name = "ThreadkeepError";
  readonly code: Code;
  /** The argument that it is about. */
  readonly field?: string;
  /** For `outcome_unknown`: the key under which to repeat the write. */
  readonly idempotencyKey?: string;

  constructor(code: Code, message: string, field?: string, idempotencyKey?: string) {
    super(message);
    this.code = code;
    this.field = field;
    this.idempotencyKey = idempotencyKey;
  }
}

/** Whether it is a `ThreadkeepError` with one of these codes. */
export function isError<Code extends ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is ThreadkeepError<Code> {
  return error instanceof ThreadkeepError && codes.includes(error.code);
}

/** For a `catch`: gives undefined if what `field` names is missing, and throws anything else. */
export function unlessAbsent(field: string): (error: unknown) => undefined {
  return (error) => {
    if (!isError(error, "not_found") || error.field !== field) throw error;
  };
}
