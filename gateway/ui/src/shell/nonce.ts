/** Lets the libraries' own style elements pass the content security policy. It admits no script. */
export const nonce = document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
