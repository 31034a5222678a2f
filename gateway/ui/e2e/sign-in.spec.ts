import { expect, inspect, test } from "./fixtures";
import { Gateway, required } from "./gateway";

test.describe("by a token", () => {
  test.use({ start: { gateway: () => Gateway.empty() } });

  test("a user signs in where they were going, shares it with a new tab, and is out when it is revoked", async ({
    page,
    gateway,
    application,
  }) => {
    const { token } = await gateway.call("POST", "/v1/users", { name: "ana" });
    await page.goto(`${application}receipts`);
    await expect(page.getByRole("button", { name: /single sign-on/ })).toHaveCount(0);
    await page.getByLabel("Token", { exact: true }).fill("vlake_wrong");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("The token is unknown or revoked");
    await inspect(page, "sign-in");

    await page.getByLabel("Token", { exact: true }).fill(` ${token} `);
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Receipts");
    expect(await page.evaluate(() => JSON.stringify({ ...localStorage }) + document.cookie)).not.toContain(token);

    const second = await page.context().newPage();
    await second.goto(application);
    await second.getByRole("button", { name: "Account: ana" }).click();
    await second.getByRole("menuitem", { name: "Sign out" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
    await second.close();

    await page.goto(`${application}nowhere#token=${token}`);
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("No such page");
    expect(page.url()).toBe(`${application}nowhere`);
    await page.route("**/assets/**", (route) => route.abort());
    await page.getByRole("link", { name: "Tags" }).click();
    await expect(page.getByRole("alert")).toContainText("The gateway cannot be reached, or has been upgraded");
    await page.unrouteAll();
    await page.getByRole("button", { name: "Reload" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Tags");
    await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
    await gateway.call("PATCH", "/v1/users/ana", { disabled: true });
    await page.getByRole("link", { name: "Receipts" }).click();
    await expect(page.getByRole("alert")).toContainText("its user is disabled");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
  });
});

const clients = [
  { what: "a public client's access token", id: "web", audience: "vlake", secret: "" },
  { what: "a confidential client's ID token", id: "web-opaque", audience: "web-opaque", secret: "a secret: 100%" },
];

for (const { what, id, audience, secret } of clients) {
  test.describe("by OpenID Connect", () => {
    const flags = () => [
      "--oidc-issuer",
      required("VLAKE_LAB_OIDC"),
      "--oidc-audience",
      audience,
      "--oidc-client-id",
      id,
    ];
    test.use({ start: { gateway: () => Gateway.empty(flags(), { VLAKE_OIDC_CLIENT_SECRET: secret }) } });

    test(`${what} signs a user in with their groups, and is renewed`, async ({ page, application }) => {
      const stored = () => page.evaluate(() => JSON.parse(sessionStorage["vlake.credentials"]));
      await page.goto(`${application}callback?code=planted&state=planted`);
      await expect(page.getByRole("alert")).toContainText("not begun in this tab");

      await page.goto(`${application}receipts?state=failed`);
      await page.getByRole("button", { name: /single sign-on/ }).click();
      await page.getByRole("link", { name: "nobody" }).click();
      await expect(page.getByRole("alert")).toContainText("the user gave up");
      await page.getByRole("button", { name: /single sign-on/ }).click();
      await page.getByRole("link", { name: "ben" }).click();
      await expect(page.getByRole("button", { name: "Account: ben" })).toContainText("analysts");
      expect(page.url()).toBe(`${application}receipts?state=failed`);

      const spoil = async (spoilt: object) => {
        await page.evaluate(
          (own) => (sessionStorage["vlake.credentials"] = own),
          JSON.stringify({ ...(await stored()), ...spoilt }),
        );
        await page.reload();
      };
      await spoil({ token: "lapsed" });
      await expect(page.getByRole("button", { name: "Account: ben" })).toBeVisible();
      expect((await stored()).token).toMatch(/^ey/);
      await spoil({ token: "lapsed", refreshToken: "revoked" });
      await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
    });
  });
}
