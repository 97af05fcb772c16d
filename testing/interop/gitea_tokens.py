"""What it costs a model to find the open issues with one label among 300, on a real Gitea.

The model does not use Gitea's own filter by label. Prints as JSON the tokens of all that it writes and reads, tool
definitions apart: reading everything, with a filter, and with a script.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from gitea_server import Gitea
from stdio_client import Client, Json, refuse

OWNER = "dana"
ISSUES = range(1, 301)
WANTED = [number for number in ISSUES if number % 25 == 0]
TOOL = "gitea_issue_list_issues"
ARGUMENTS = {"owner": OWNER, "repo": "shop", "state": "open", "limit": 50}
FILTER = '[.[] | select(any(.labels[]; .name == "bug")) | {number, title}]'
SCRIPT = f"""const issues = await tools.{TOOL}.all({json.dumps(ARGUMENTS)});
return issues.filter(i => i.labels.some(l => l.name == "bug")).map(({{number, title}}) => ({{number, title}}));"""


class Model:
    """Keeps all that it has written and read."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.transcript = ""

    def call(self, tool: str, arguments: Json) -> list[str]:
        outcome = self._client.call(tool, arguments, refuse)
        assert not outcome.failed and not outcome.questions and "structuredContent" not in outcome.result, outcome

        texts = [block["text"] for block in outcome.result["content"]]
        self.transcript += "\n".join([tool, json.dumps(arguments), *texts, ""])
        return texts

    def read_pages(self, extra: Json) -> list[Json]:
        """Follows every cursor, of a part or of a page."""
        issues: list[Json] = []
        texts = self.call("call_tool", {"name": TOOL, "arguments": ARGUMENTS, **extra})

        while True:
            page = json.loads(texts[0])
            issues += page if isinstance(page, list) else page["partial_result"]
            if isinstance(page, dict) and "cursor" in page:
                texts = self.call("read_result", {"cursor": page["cursor"]})
            elif following := re.search(r'next_page with the cursor "(\w+)"', texts[-1]):
                texts = self.call("next_page", {"cursor": following[1], **extra})
            else:
                return issues


def main() -> None:
    options = parse_options()

    with tempfile.TemporaryDirectory() as temporary, Gitea(options.gitea, Path(temporary, "gitea")) as gitea:
        environment = {**os.environ, "GITEA_TOKEN": gitea.add_user(OWNER)}
        create_issues(gitea)

        gcs = [str(options.gcs), "--home", str(Path(temporary, "home"))]
        adding = ["add", "openapi", "gitea", f"{gitea.url}/swagger.v1.json", "--bearer-env", "GITEA_TOKEN"]
        for arguments in [adding, ["approve", "*"]]:
            subprocess.run([*gcs, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)

        with Client([*gcs, "serve"], environment) as client:
            models = {way: Model(client) for way in ["everything", "filter", "script"]}
            assert numbers_of(models["everything"].read_pages({})) == list(ISSUES)
            assert numbers_of(models["filter"].read_pages({"gcs_filter": FILTER})) == WANTED
            assert numbers_of(json.loads(models["script"].call("run_script", {"code": SCRIPT})[0])) == WANTED

    print(json.dumps({way: tokens_in(model.transcript, options.counter) for way, model in models.items()}))


def create_issues(gitea: Gitea) -> None:
    gitea.request(OWNER, "POST", "/user/repos", {"name": "shop"})
    base = f"/repos/{OWNER}/shop"
    bug, idea = (
        gitea.request(OWNER, "POST", f"{base}/labels", {"name": name, "color": "#00aa00"})["id"]
        for name in ["bug", "idea"]
    )

    for number in ISSUES:
        issue = {
            "title": f"The basket loses item {number} after signing in",
            "body": "Add it to the basket, sign in, and open the basket again. It is gone.",
            "labels": [bug if number in WANTED else idea],
        }
        gitea.request(OWNER, "POST", f"{base}/issues", issue)


def numbers_of(issues: list[Json]) -> list[int]:
    return sorted(issue["number"] for issue in issues)


def tokens_in(text: str, counter: Path) -> int:
    return int(subprocess.run(["node", counter], input=text, text=True, capture_output=True, check=True).stdout)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gcs", type=Path, help="the command to try")
    parser.add_argument("gitea", type=Path, help="Gitea's program")
    parser.add_argument("counter", type=Path, help="the script that counts tokens")
    return parser.parse_args()


if __name__ == "__main__":
    main()
