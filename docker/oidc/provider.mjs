// The lab's OpenID provider. Each user is a client whose secret is its name, so one request gets a token. In a
// browser, a user signs in by choosing a name.
import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { argv } from "node:process";
import { URL } from "node:url";
import Provider from "oidc-provider";

const users = {
  ana: { groups: ["analysts"], site: "north" },
  ben: { groups: ["analysts"], site: "south" },
  reader: { groups: [] },
  admin: { groups: [] },
};

// A native client may come back to any port of a loopback address.
const web = {
  application_type: "native",
  grant_types: ["authorization_code", "refresh_token"],
  redirect_uris: ["http://127.0.0.1/ui/callback", "http://localhost/ui/callback"],
};

const issuer = argv[2];
const { hostname, port } = new URL(issuer);
const claimsOf = (name) => ({ preferred_username: name, ...users[name] });

const provider = new Provider(issuer, {
  jwks: { keys: [createPrivateKey(readFileSync("signing.key")).export({ format: "jwk" })] },
  clients: [
    ...Object.keys(users).map((name) => ({
      client_id: name,
      client_secret: name,
      grant_types: ["client_credentials"],
      response_types: [],
    })),
    { ...web, client_id: "web", token_endpoint_auth_method: "none" },
    { ...web, client_id: "web-opaque", client_secret: "a secret: 100%" },
  ],
  findAccount: (_, name) => ({ accountId: name, claims: () => ({ sub: name, ...claimsOf(name) }) }),
  claims: { profile: ["preferred_username", "groups", "site"], email: ["email"] },
  conformIdTokenClaims: false,
  issueRefreshToken: () => true,
  extraTokenClaims: (_, { accountId, clientId }) => claimsOf(accountId ?? clientId),
  renderError: (context, error) => (context.body = error),
  ttl: { ClientCredentials: 3600 },
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      defaultResource: (_, client) => (client.clientId === "web-opaque" ? undefined : "urn:vlake"),
      useGrantedResource: () => true,
      getResourceServerInfo: (_, resource) => ({
        audience: resource.replace(/^urn:/, ""),
        accessTokenFormat: "jwt",
        scope: "",
      }),
    },
  },
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const { user } = context.query;
  if (!user) {
    const links = Object.keys(users).map((name) => `<li><a href="?user=${name}">${name}</a>`);
    context.body = `<!doctype html><title>The lab</title><h1>Sign in as</h1><ul>${links.join("")}<li><a href="?user=-">nobody</a></ul>`;
    return;
  }
  let outcome = { error: "access_denied", error_description: "the user gave up" };
  if (Object.hasOwn(users, user)) {
    const { params } = await provider.interactionDetails(context.req, context.res);
    const grant = new provider.Grant({ accountId: user, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    outcome = { login: { accountId: user }, consent: { grantId: await grant.save() } };
  }
  context.redirect(await provider.interactionResult(context.req, context.res, outcome));
});

provider.listen(port, hostname);
