import { BlockList, isIP, isIPv6 } from 'node:net';

/** Why a server could not be used. It names no host, login or password, since an asker may read it. */
export class ConnectionFault extends Error {
  override name = 'ConnectionFault';
  /** The server is away, as in a restart. Otherwise someone has to correct the settings. */
  readonly isTemporary: boolean;

  /** `reason` continues a sentence that starts with the server's name: "The model server" + "was not found". */
  constructor(reason: string, { isTemporary = false } = {}) {
    super(reason);
    this.isTemporary = isTemporary;
  }
}

/** The failure to connect to a proxy, as opposed to the server behind it. */
export class ProxyUnreachable extends Error {}

export const PASSWORD_ADVICE =
  'In .env, put a URL with a $ in single quotes, or Docker Compose removes part of it. Write a % in a password as %25';
const CONTAINER_ADVICE =
  'In a container, localhost is the container itself: use host.docker.internal for its host, or the name of a service';
const PROXY_ADVICE = 'If this network has a proxy, set HTTPS_PROXY';
const AUTHORITY_ADVICE =
  "If your company's proxy or its own authority signed it, set NODE_EXTRA_CA_CERTS to that authority's PEM file";

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('0.0.0.0');
loopback.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return isIP(host) ? loopback.check(host, familyOf(host)) : /(^|\.)localhost\.?$/i.test(host);
}

export function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIPv6(address) ? 'ipv6' : 'ipv4';
}

interface Circumstances {
  /** Whether this process has reached the server before. */
  hasConnected?: boolean;
  /** The option of the server's URL that names a certificate authority, if it has one. */
  authorityOption?: string;
  /** The setting that holds the server's URL, if it is a web service. */
  setting?: string;
}

/** Explains a failure of name look-up, TCP, TLS or the proxy, however deeply a client has wrapped it. */
export function networkFault(error: unknown, circumstances: Circumstances = {}): ConnectionFault | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof ConnectionFault) return error;
  if (error instanceof ProxyUnreachable) {
    const { message = 'did not answer', isTemporary = true } =
      networkFault(error.cause, { hasConnected: circumstances.hasConnected }) ?? {};
    const reason = `cannot be reached, since the proxy in HTTPS_PROXY or HTTP_PROXY ${message}`;
    return new ConnectionFault(reason, { isTemporary });
  }
  // A name with several addresses gives an error for each. Slack's client calls its cause `original`.
  const cause = error instanceof AggregateError ? error.errors[0] : 'original' in error ? error.original : error.cause;
  const deeper = networkFault(cause, circumstances);
  if (deeper) return deeper;
  const proxyStatus = Number(/^Proxy (?:response|Authentication Required) \((\d+)\)/.exec(error.message)?.[1]);
  if (proxyStatus) return proxyFault(proxyStatus);
  return tlsFault(error, circumstances) ?? socketFault(error, circumstances);
}

/** For an http:// URL, a proxy's refusal comes as a response. Only its headers tell it from one of the server's own. */
export function refusalByProxy({ ok, status, headers }: Response): ConnectionFault | undefined {
  const isFromProxy = headers.has('x-squid-error') || /\berror=/.test(headers.get('proxy-status') ?? '');
  return !ok && isFromProxy ? proxyFault(status) : undefined;
}

function proxyFault(status: number): ConnectionFault {
  if (status === 407) {
    return new ConnectionFault(
      `cannot be reached, since the proxy refused the login. Check the user and password in HTTPS_PROXY or HTTP_PROXY. ${PASSWORD_ADVICE}`,
    );
  }
  return new ConnectionFault(
    `cannot be reached through the proxy (HTTP ${status}). Check its host, and have the proxy allow it or add it to NO_PROXY`,
    { isTemporary: status >= 500 || status === 429 },
  );
}

/** This reads the message as well as the code, since the MySQL driver overwrites the code. */
function tlsFault(error: NodeJS.ErrnoException, { authorityOption }: Circumstances): ConnectionFault | undefined {
  const text = `${error.code} ${error.message}`;
  if (/ALTNAME_INVALID|does not match certificate/.test(text)) {
    return new ConnectionFault('has a TLS certificate for another name. Use the host that its provider gives');
  }
  if (/certificate (has expired|is not yet valid|revoked)/.test(text)) {
    return new ConnectionFault("has a TLS certificate that is out of date. Renew it, or check this machine's clock");
  }
  if (/^ERR_(SSL|TLS|OSSL)|^EPROTO|SSL routines/.test(text)) {
    return new ConnectionFault(
      'did not agree on TLS. Check the scheme and port in its URL, and any client certificate',
    );
  }
  if (!/^(\w*CERT|UNABLE_TO_|HANDSHAKE_SSL_ERROR .*certificate)/.test(text)) return undefined;
  const advice = authorityOption ? `Add ${authorityOption}=<its authority's PEM file> to its URL` : AUTHORITY_ADVICE;
  return new ConnectionFault(`has a TLS certificate that is not trusted. ${advice}`);
}

function socketFault(error: NodeJS.ErrnoException, { hasConnected, setting }: Circumstances) {
  const { code = '', syscall } = error;
  const url = setting ?? 'its URL';
  const isLocal = 'address' in error && isLoopback(String(error.address));
  const hint = isLocal ? `. ${CONTAINER_ADVICE}` : setting ? `. ${PROXY_ADVICE}` : '';
  // A host name that never resolved is mistyped. One that did is probably a container's, and returns after its restart.
  if (/^(ENOTFOUND|EAI_)/.test(code)) {
    const reason = `was not found. Check ${setting ?? 'the host in its URL'}${hint}`;
    return new ConnectionFault(reason, { isTemporary: hasConnected });
  }
  // A stopped server removes its Unix socket.
  const isAway = /^(ECONNREFUSED|E\w+UNREACH|EADDRNOTAVAIL|ETIMEDOUT|UND_ERR_CONNECT_TIMEOUT)/.test(code);
  if (!isAway && !(code === 'ENOENT' && syscall === 'connect')) return undefined;
  // The model's client drops an error whose text mentions a timeout, so the text for a web service leaves out the code.
  const what = setting ? 'could not be reached' : `cannot be reached (${code})`;
  return new ConnectionFault(`${what}. Check that it is running, and ${url}${hint}`, { isTemporary: true });
}
