"""Uses a standby's web page as an operator would. browser_test.go runs the cluster."""

import argparse
import random
import re
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright

PATIENCE_MILLIS = 120_000
TAG_NAME = "<img src=x onerror=alert(1)>.html"
SCREENS = {"narrow": (390, 844), "wide": (1280, 860)}


class Visit:
    def __init__(self, page: Page, options: argparse.Namespace) -> None:
        self.page = page
        self.options = options
        self.complaints: list[str] = []
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(error.message))
        page.on("request", lambda request: self.check_address(request.url))

    def check_address(self, url: str) -> None:
        if not url.startswith(self.options.url + "/"):
            self.complaints.append(f"the page asked for {url}")

    def link(self, name: str) -> Locator:
        return self.page.get_by_role("link", name=name, exact=True)

    def rows(self, card: str) -> Locator:
        return self.page.locator(f".card[aria-label='{card}'] tbody tr")

    def expect_verdict(self, verdict: str) -> None:
        expect(self.page.locator("#health h1")).to_have_text(verdict)

    def look(self, name: str) -> None:
        """Checks that the page fits a narrow and a wide screen, and saves both."""
        for screen, (width, height) in SCREENS.items():
            self.page.set_viewport_size({"width": width, "height": height})
            if self.options.screenshots:
                path = Path(self.options.screenshots, f"{name}-{screen}.png")
                self.page.screenshot(path=path, full_page=True)
            spilling = self.page.evaluate(
                "[...document.querySelectorAll('html, .card')]"
                ".filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
            )
            assert not spilling, f"{name} is too wide when {screen}: {spilling}"

    def kill(self, daemon: str) -> None:
        print("kill", daemon, flush=True)
        input()

    def see_the_cluster(self) -> None:
        self.page.goto(self.options.url)
        self.expect_verdict("Healthy")
        expect(self.page.locator("#self")).to_contain_text("standby")
        expect(self.rows("NameNodes")).to_have_count(3)
        expect(self.rows("Journal").filter(has_text="voting")).to_have_count(3)
        racks = self.page.locator("summary")
        expect(racks).to_have_text(["/east 2 of 2 alive", "/west 2 of 2 alive"])
        expect(self.page.locator(".chart .line")).to_have_count(4)

    def become_the_superuser(self) -> None:
        self.link("Open files").press("Enter")
        expect(self.page.locator("#open")).to_contain_text("only the superuser")
        user = self.page.get_by_label("Acting as")
        expect(user).to_have_value("dr.who")
        user.fill(self.options.superuser)
        user.press("Enter")
        expect(self.link("/logs/<i>open.log")).to_be_visible()
        self.look("open")

    def browse(self) -> None:
        self.link("Files").click()
        self.link("warehouse").click()
        expect(self.rows("Folder")).to_have_count(200)
        self.link("Next page").click()
        expect(self.rows("Folder")).to_have_count(5)
        self.link("day=204").click()
        expect(self.page.locator("#listing")).to_contain_text("Nothing here")
        self.page.get_by_label("Name of a new folder").fill("a+b #1?")
        self.page.keyboard.press("Enter")
        self.link("a+b #1?").click()
        expect(self.page.locator("#listing")).to_contain_text("Nothing here")

    def choose(self, name: str, content: bytes) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Upload").click()
        chooser.value.set_files(
            {"name": name, "mimeType": "text/html", "buffer": content}
        )

    def upload_and_download(self) -> None:
        self.choose(TAG_NAME, b"<script>alert(2)</script>")
        expect(self.rows("Folder").filter(has_text=TAG_NAME)).to_contain_text("25 B")
        content = random.Random(1).randbytes(5 << 19)
        self.page.once("dialog", lambda question: question.accept())
        self.choose(TAG_NAME, content)
        expect(self.rows("Folder")).to_contain_text(["2.5 MiB"])
        expect(self.page.locator("main img")).to_have_count(0)
        self.look("folder")

        self.link(TAG_NAME).click()
        expect(self.rows("Blocks")).to_have_count(3)
        expect(self.rows("Blocks").locator(".chip")).to_have_count(9)
        expect(self.page.locator("main img")).to_have_count(0)
        self.look("file")
        with self.page.expect_download() as download:
            self.link(f"Download {TAG_NAME}").click()
        assert download.value.path().read_bytes() == content

    def drop_a_file(self) -> None:
        self.link("All files").click()
        expect(self.link("logs")).to_be_visible()
        dropped = self.page.evaluate_handle(
            "() => { const data = new DataTransfer();"
            " data.items.add(new File([], 'empty')); return data; }"
        )
        self.page.dispatch_event("main", "drop", {"dataTransfer": dropped})
        expect(self.rows("Folder").filter(has_text="empty")).to_contain_text("0 B")

    def watch_a_failover(self) -> None:
        self.link("Cluster").click()
        self.expect_verdict("Healthy")
        self.look("cluster")
        self.kill(self.options.active)
        became = re.compile(rf"{self.options.standby} became active in epoch \d+")
        expect(self.page.get_by_label("Changes of role")).to_contain_text(became)
        dead = self.rows("NameNodes").filter(has_text=self.options.active)
        expect(dead).to_contain_text("unreachable")
        self.expect_verdict("Degraded")
        self.page.emulate_media(color_scheme="dark")
        self.look("failover")
        self.page.emulate_media(color_scheme="light")

    def watch_edits(self) -> None:
        self.link("Edits").click()
        expect(self.rows("Latest edits").first).to_be_visible()
        self.page.request.put(
            f"{self.options.url}/api/folder",
            params={"path": "/<b>live", "user.name": self.options.superuser},
        )
        expect(self.rows("Latest edits").first).to_contain_text("/<b>live")
        expect(self.page.locator("main img")).to_have_count(0)
        self.look("edits")

    def meet_failures(self) -> None:
        """Chromium itself logs each refused request, so these come last."""
        self.link("Files").click()
        expect(self.link("logs")).to_be_visible()
        self.page.get_by_label("Acting as").fill("guest")
        with self.page.expect_response("**/api/browse*guest"):
            self.page.keyboard.press("Enter")
        self.choose("refused.txt", b"")
        denied = re.compile("refused.txt was not stored: .*Permission denied")
        expect(self.page.locator("#transfers")).to_contain_text(denied)
        self.kill(self.options.standby)
        expect(self.page.get_by_role("alert")).to_contain_text("does not answer")
        self.look("silent")
        assert self.complaints, "the console is not being heard"
        assert all("Failed to load" in line for line in self.complaints)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "chromium", "url", "superuser", "active", "standby", "screenshots":
        parser.add_argument(f"--{name}", required=True)
    options = parser.parse_args()
    expect.set_options(timeout=PATIENCE_MILLIS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=options.chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MILLIS)
        visit = Visit(page, options)
        for step in (
            visit.see_the_cluster,
            visit.become_the_superuser,
            visit.browse,
            visit.upload_and_download,
            visit.drop_a_file,
            visit.watch_a_failover,
            visit.watch_edits,
        ):
            try:
                step()
            finally:
                assert not visit.complaints, visit.complaints
        visit.meet_failures()


if __name__ == "__main__":
    main()
