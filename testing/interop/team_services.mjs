// What stands around a team's server: its identity provider, two APIs, and a proxy. All listen on loopback.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { text } from "node:stream/consumers";
import { createRemoteJWKSet, jwtVerify } from "jose";
import Provider, { errors } from "oidc-provider";

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const GROUPS = { ada: ["finance"], bo: ["finance"], cy: [], dee: ["gcs-admins"] };
const about = (name) => ({ email: `${name}@example.com`, email_verified: true, groups: GROUPS[name] });

// Its `handle` is set once the addresses of all are known.
export async function listen(handle) {
  const place = { handle };
  const server = createServer((request, response) => place.handle(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(place, { url: `http://127.0.0.1:${server.address().port}`, server });
}

// oidc-provider with a page that asks for a name, and takes that for consent too.
function withLogin(place, title, settings, routes = {}) {
  // A browser sends one host's cookies to all its ports.
  const names = Object.fromEntries(["session", "interaction", "resume"].map((name) => [name, `${title}_${name}`]));
  const provider = new Provider(place.url, { ...settings, cookies: { names } });

  place.handle = async (request, response) => {
    if (routes[request.url]) {
      response.setHeader("content-type", "application/json");
      return response.end(JSON.stringify(await routes[request.url](request, response, provider)));
    }
    if (!request.url.startsWith("/interaction")) return provider.callback()(request, response);

    const { params, session } = await provider.interactionDetails(request, response);
    const accountId = session?.accountId ?? new URLSearchParams(await text(request)).get("name");
    if (!accountId) {
      response.setHeader("content-type", "text/html");
      return response.end(`<form method="post"><label>Name at ${title} <input name="name"></label></form>`);
    }
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  };
  return provider;
}

// The company's provider, and an API at /directory that takes only the tokens which it has exchanged.
export async function company(gcsUrl, secret) {
  const place = await listen();
  const exchanged = new Map();
  const settings = {
    clients: [
      { client_id: "gcs", client_secret: secret, redirect_uris: [`${gcsUrl}/console/signed-in`], grant_types: ["authorization_code", EXCHANGE] },
      { client_id: "agent", token_endpoint_auth_method: "none", redirect_uris: [`${place.url}/agent`] },
    ],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    findAccount: (_, name) => ({ accountId: name, claims: () => ({ sub: name, ...about(name) }) }),
    extraTokenClaims: (_, token) => about(token.accountId),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: "tools", accessTokenFormat: "jwt" }) },
    },
  };
  const provider = withLogin(place, "company", settings, {
    "/directory/me"(request, response) {
      const who = exchanged.get(request.headers.authorization?.slice(7));
      response.statusCode = who ? 200 : 401;
      return { who };
    },
  });
  const handle = place.handle;
  place.handle = (request, response) => (request.url.startsWith("/agent") ? response.end("Done.") : handle(request, response));

  const keys = createRemoteJWKSet(new URL(`${place.url}/jwks`));
  async function exchange(context) {
    const { subject_token, subject_token_type, audience } = context.oidc.params;
    const { payload } = await jwtVerify(subject_token, keys, { audience: `${gcsUrl}/mcp` });
    if (audience !== "directory" || !subject_token_type.endsWith(":access_token")) throw new errors.InvalidTarget();

    const access_token = randomUUID();
    exchanged.set(access_token, payload.sub);
    context.body = { access_token, issued_token_type: subject_token_type, token_type: "Bearer", expires_in: 60 };
  }
  provider.registerGrantType(EXCHANGE, exchange, ["subject_token", "subject_token_type", "requested_token_type", "audience"]);
  return Object.assign(place, { exchanged });
}

// Another firm's API at /api, with accounts of its own.
export async function ledger() {
  const place = Object.assign(await listen(), { payments: [], tokens: new Set() });
  const features = {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: "pay" }) },
  };
  withLogin(place, "ledger", { features }, {
    "/.well-known/oauth-protected-resource/api": () => ({ resource: `${place.url}/api`, authorization_servers: [place.url], scopes_supported: ["pay"] }),
    async "/api/payments"(request, response, provider) {
      const value = request.headers.authorization?.slice(7);
      const token = await provider.AccessToken.find(value);
      response.statusCode = token ? 200 : 401;
      if (token) place.tokens.add(value);
      if (token && request.method === "POST") place.payments.push({ by: token.accountId, ...JSON.parse(await text(request)) });
      return { count: place.payments.length };
    },
  });
  return place;
}

// Passes on what is under /gcs, to each of its `nodes` in turn. The second node gets it without that path.
export async function proxy() {
  const place = Object.assign(await listen(), { nodes: [], served: [0, 0] });
  let turn = 0;
  place.handle = (request, response) => {
    if (!request.url.startsWith("/gcs/")) return response.writeHead(404).end();

    const node = turn++ % place.nodes.length;
    place.served[node]++;
    const target = new URL(node ? request.url.slice(4) : request.url, place.nodes[node]);
    const onward = send(target, { method: request.method, headers: request.headers, agent: false }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  };
  return place;
}
