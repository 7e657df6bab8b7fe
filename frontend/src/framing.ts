export const isFramed = window !== top;
export const isEmbed = location.pathname.startsWith("/embed/");
/** From inside someone else's page, a link opens a new tab. */
export const LINK_TARGET = isFramed ? "_blank" : undefined;
