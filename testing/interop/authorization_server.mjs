// oidc-provider, with an API under /api that takes its tokens. Whoever comes is "dana", and consents.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const port = process.argv[2];
const origin = `http://127.0.0.1:${port}`;
const counts = { refreshes: 0, writes: 0 };
const issued = new Set();
const provider = new Provider(origin, {
  clients: [{ client_id: "robot", client_secret: process.argv[3], grant_types: ["client_credentials"], redirect_uris: [], response_types: [] }],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    deviceFlow: { enabled: true },
    clientCredentials: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, resource) => ({
        scope: "read write",
        accessTokenFormat: resource.endsWith("/api") ? "opaque" : "jwt",
        // A sign-in's first token lapses at once.
        accessTokenTTL: _.oidc.params.grant_type === "authorization_code" ? 1 : 3600,
      }),
    },
  },
  extraTokenClaims: (ctx) => ({ org: { id: "acme", roles: ["clerk"] } }),
  rotateRefreshToken: true,
});
provider.on("grant.success", (ctx) => (counts.refreshes += ctx.oidc.params.grant_type === "refresh_token"));
provider.on("access_token.saved", (token) => issued.add(token));

const routes = {
  "/.well-known/oauth-protected-resource/api": () => ({ resource: `${origin}/api`, authorization_servers: [origin], scopes_supported: ["read"] }),
  "/counts": () => counts,
  "/forget": async () => (await Promise.all([...issued].map((it) => it.destroy())), {}),
  "/live": async () => ({ grants: (await Promise.all([...issued].map((it) => provider.Grant.find(it.grantId)))).filter(Boolean).length }),
  async "/api/me"(request, response) {
    counts.writes += request.method === "POST";
    const value = request.headers.authorization?.slice(7);
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    if (!token) {
      response.statusCode = 401;
    } else if (request.method === "POST" && !token.scopes.has("write")) {
      response.statusCode = 403;
      response.setHeader("www-authenticate", 'Bearer error="insufficient_scope", scope="write"');
    }
    return { who: token?.accountId ?? token?.clientId, echo: value };
  },
};

createServer(async (request, response) => {
  if (request.url.startsWith("/interaction")) {
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "dana", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    return provider.interactionFinished(request, response, { login: { accountId: "dana" }, consent: { grantId: await grant.save() } });
  }
  if (!routes[request.url]) return provider.callback()(request, response);
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify(await routes[request.url](request, response)));
}).listen(port, "127.0.0.1");
