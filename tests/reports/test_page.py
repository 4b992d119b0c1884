"""The page, driven in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from qe_spark.reports.evidence import Evidence
from qe_spark.reports.page import render
from qe_spark.reports.summary import Summary, sums_of, words_of, worst_of

MARKUP = "</script><img/src=x/onerror=document.title='ran'>\"'&amp;{{7*7}}"
SOURCES = ["un zorna", f"{MARKUP} 😀 İ  e\u0301", "dos", "tres"]
MTS = ["a rasp here", f"😀 {MARKUP} <!--", "Word مرحبا بالعالم", "rasps"]

# The page allows no other script, so this one reaches into it from outside.
DRIVER = """<!doctype html><meta charset=utf-8><iframe src=report.html width=1200></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, seen = {};
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const ids = () => texts("#segments tbody tr:not([hidden]) .labels bdi:first-child").join("");
  const click = (selector, text) => all(selector).find((element) => element.textContent === text).click();
  const enter = (selector, value) => {
    all(selector)[0].value = value;
    all(selector)[0].dispatchEvent(new Event("input", { bubbles: true }));
    return ids();
  };
  const style = (selector) => frames[0].getComputedStyle(all(selector)[0]);
  const left = (text) => all(".mt .w").find((word) => word.textContent === text).getBoundingClientRect().left;

  Object.assign(seen, { atFirst: ids(), sources: texts(".source"), mts: texts(".mt") });
  seen.rightToLeft = left("Word") > left("مرحبا") && left("مرحبا") > left("بالعالم");
  seen.underline = style(".mt .bad").textDecorationLine;
  seen.shades = [".mt .s1", ".mt .s3", ".mt .s5"].map((selector) => style(selector).backgroundColor);
  seen.carets = all(".mt .gap").map((gap) => [gap.previousSibling.textContent, gap.offsetWidth > 0]);
  click("#segments th button", "Segment");
  seen.inInputOrder = ids();
  click("#segments th button", "Segment");
  seen.reversed = ids();
  seen.searched = enter("input", "RASP");
  click(".find", "rasp");
  seen.withFlaggedWord = ids();
  enter("input", "");
  seen.ofEngine = all("option").map(({ value }) => enter("select", value));
  click(".mt .bad", "rasp");
  Object.assign(seen, { evidence: texts("#evidence p"), chosen: texts(".chosen") });
  all(".mt .chosen")[0].dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  seen.closed = !all("#evidence").length;
  Object.assign(seen, { title: page.title, images: all("img").length, scripts: page.scripts.length });
  seen.loaded = frames[0].performance.getEntriesByType("resource").length;
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.fixture(scope="module")
def seen(scores_for, tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    chances = {"rasp": 0.95, MARKUP: 0.6, "here": 0.2}
    engines = {MARKUP: ["all", MARKUP, "all", None]}
    scored = scores_for(SOURCES, MTS, [0.3, 0.9, 0.1, 0.2], chances, gaps=[1], **engines)
    summary = Summary.of([sums_of(scored, [MARKUP])], [MARKUP], worst_of(scored, 0, [MARKUP], 9))
    translations = [("file", 0.75, 3), (MARKUP, 0.25, None)]
    evidence = Evidence({4: (1, ["zorna"])}, {"zorna": [("memory", translations)]})
    facts = dict.fromkeys(("title", "model", "triage"), MARKUP)
    page = render(summary, words_of(summary.worst["source_words"]), evidence, ("en", "ar"), facts)

    folder = tmp_path_factory.mktemp("page")
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "driver.html").write_text(DRIVER, "utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = [
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder}/profile",
    ]
    command = [chromium, *options, *offline, "--dump-dom", (folder / "driver.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))


def test_users_text_stays_text(seen):
    assert seen["sources"] == [SOURCES[row] for row in (1, 0, 3, 2)]
    assert seen["mts"] == [MTS[row] for row in (1, 0, 3, 2)]
    assert seen["title"] == f"Post-editing report: {MARKUP}"
    assert (seen["images"], seen["scripts"], seen["loaded"]) == (0, 2, 0)


def test_segments_can_be_sorted_and_filtered(seen):
    assert (seen["atFirst"], seen["inInputOrder"], seen["reversed"]) == ("1032", "0123", "3210")
    assert (seen["searched"], seen["withFlaggedWord"]) == ("30", "0")
    assert seen["ofEngine"] == ["3210", "3", "1", "20"]


def test_marks_need_no_colour_vision(seen):
    lightness = [sum(map(int, re.findall(r"\d+", shade))) for shade in seen["shades"]]
    assert lightness[0] > lightness[1] + 100 > lightness[2] + 200
    assert seen["underline"] == "underline"
    assert seen["carets"] == [["a", True]]


def test_right_to_left_text_may_start_with_a_latin_word(seen):
    assert seen["rightToLeft"]


def test_a_flagged_word_opens_its_evidence(seen):
    assert seen["evidence"] == [
        "rasp is 95% likely to need editing.",
        f"zorna in memory → file 75% (3×) · {MARKUP} 25%",
    ]
    assert seen["chosen"] == ["zorna", "rasp"]
    assert seen["closed"]
