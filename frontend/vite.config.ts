import { defineConfig, type Plugin, type UserConfig } from "vite";

const PAGES = [
  "library",
  "compare",
  "new",
  "trace",
  "jobs",
  "embed",
  "case",
  "cases",
  "editor",
  "sign-in",
  "studies",
  "study",
  "new-study",
];

/** Its parser is large, and only case studies need it. */
const ALL_BUT_MARKDOWN = /frontend\/src\/(?!cases\/Reader|text\/Markdown|styles\/story)/;

const site: UserConfig = {
  base: "./",
  build: {
    outDir: "static",
    manifest: "manifest.json",
    // The content security policy allows no inline fonts.
    assetsInlineLimit: 0,
    // Swagger UI, which only the API's documentation loads.
    chunkSizeWarningLimit: 2000,
    rolldownOptions: {
      input: [
        "src/styles/base.css",
        "src/icon.svg",
        "src/pages/docs.ts",
        ...PAGES.map((page) => `src/pages/${page}.tsx`),
      ],
      // Split by use, what pages share would come in 30 small files, whose requests delay the graph.
      output: { codeSplitting: { groups: [{ name: "shared", minShareCount: 2, test: ALL_BUT_MARKDOWN }] } },
    },
  },
};

/** KaTeX offers each font in three formats, and every browser takes the first. */
const onlyWoff2: Plugin = {
  name: "only-woff2",
  enforce: "pre",
  transform: (code, id) =>
    id.endsWith("katex.min.css") ? code.replace(/,url\([^)]+\.(woff|ttf)\) format\("\w+"\)/g, "") : null,
};

/** The renderer of PNGs reads only TrueType. */
const trueTypeFonts: Plugin = {
  name: "true-type-fonts",
  async generateBundle() {
    for (const fileName of ["SourceSans3-Regular.ttf", "SourceSans3-Semibold.ttf", "SourceSans3-It.ttf"]) {
      this.emitFile({
        type: "asset",
        fileName,
        source: await this.fs.readFile(`node_modules/source-sans/TTF/${fileName}`),
      });
    }
  },
};

/** One classic script, and one style sheet with its fonts inside. */
function bundle(name: string): UserConfig {
  return {
    base: "./",
    define: { "process.env.NODE_ENV": '"production"' },
    plugins: [name === "viewer" ? onlyWoff2 : trueTypeFonts],
    build: {
      outDir: `static/${name}`,
      lib: {
        entry: `src/${name}/main.tsx`,
        name,
        formats: ["iife"],
        fileName: () => `${name}.js`,
        cssFileName: name,
      },
    },
  };
}

export default defineConfig(({ mode }) => (mode === "production" ? site : bundle(mode)));
