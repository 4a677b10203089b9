"""Each file that the manual shows loads as what it claims to be."""

import json
import re
import tomllib

import msgspec
import pytest

from boss.builder.interface import BuildOptions
from boss.builder.workflow import load_workflow, unused_settings
from boss.config.build import BuildConfig
from boss.config.load import Config, parse_config
from boss.documents import stories
from boss.gates import waivers
from boss.pipeline import packs
from boss.pipeline.request import FeatureRequest
from boss.plugins import registry
from tests.docs.pages import PAGES, ROOT, blocks_in


def each(language):
    return pytest.mark.parametrize("block", blocks_in(language), ids=lambda block: block.section)


@each("toml")
def test_toml_is_a_config_or_a_workflow(folder, block):
    if "workflow" in tomllib.loads(block.text):
        usual = load_workflow(folder.root, BuildConfig(), BuildOptions())
        folder.write({"_bmad/custom/bmad-build-auto.toml": block.text})
        assert load_workflow(folder.root, BuildConfig(), BuildOptions()) != usual
        assert unused_settings(folder.root) == []
    else:
        config = parse_config(block.text)
        waivers.check_names(config, folder.root)
        assert config != parse_config("") or block.section == "docs/pipeline.md#when-a-run-stops"


def test_every_key_of_the_config_is_documented():
    code = " ".join(text for page in PAGES for text in [*page.spans, *(b.text for b in page.blocks)])
    tables = msgspec.json.schema(Config)["$defs"].values()
    keys = {key for table in tables for key in table["properties"]}
    assert "repair_rounds" in keys
    assert keys - set(re.findall(r"\w+", code)) == set()


@each("json")
def test_json_is_a_pack_or_a_plugin(folder, block):
    data = json.loads(block.text)
    name = data["name"]
    if data["type"] == "pipeline-pack":
        folder.write({f".boss/packs/{name}/pipeline.json": block.text})
        pack = packs.for_request(FeatureRequest(requirement="", pack=name), folder.root)
        assert list(pack.config.gates) == data["config"]["gates"]
    else:
        folder.write({f".boss/plugins/{name}/plugin.json": block.text})
        assert f".boss/plugins/{name}" in [plugin.location for plugin in registry.discover(folder.root)]


@each("yaml")
def test_yaml_is_a_list_of_stories(folder, block):
    folder.write({"stories.yaml": block.text})
    assert len(stories.load(folder.root)) == block.text.count("- id:")


def test_the_checks_in_the_tables_are_those_that_can_be_waived():
    gates, audit = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("gates.md", "audit.md"))
    cells = re.findall(r"^\|[\w ]*\| (`.*?`) \|.*\|$", gates.partition("## What is let")[0], re.MULTILINE)
    cells += re.findall(r"^\| (`.*?`) \|", audit, re.MULTILINE)
    assert {*re.findall(r"`(.*?)`", " ".join(cells)), "matrix"} == set(waivers.CHECKS)
