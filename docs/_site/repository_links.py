"""MkDocs hooks that let the same Markdown be read in the repository and on the site.

Links are written as paths in the repository. The site takes in the pages at the repository's root,
and a link to a file that the site lacks, such as source code, becomes plain text.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

REPOSITORY = Path(__file__).parents[2]
ROOT_PAGES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}
SOURCES = {page: source for source, page in ROOT_PAGES.items()}
FENCE_OR_LINK = re.compile(
    r"(?ms:^```.*?^```)|\[(?P<text>[^][]*)\]\((?!https?:)(?P<path>[^)#]+)(?P<anchor>[^)]*)\)"
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, page in ROOT_PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(REPOSITORY / source)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = page.file.src_uri
    folder = posixpath.dirname(SOURCES.get(uri, f"docs/{uri}"))

    def relink(link: re.Match[str]) -> str:
        if link["path"] is None:
            return link[0]
        target = posixpath.normpath(posixpath.join(folder, link["path"]))
        if target in ROOT_PAGES:
            target = f"docs/{ROOT_PAGES[target]}"
        if target.startswith("docs/"):
            path = posixpath.relpath(target, posixpath.dirname(f"docs/{uri}"))
            return f"[{link['text']}]({path}{link['anchor']})"
        # A link that leads nowhere is left for MkDocs to report.
        return link["text"] if (REPOSITORY / target).exists() else link[0]

    return FENCE_OR_LINK.sub(relink, markdown).replace('src="docs/', 'src="')
