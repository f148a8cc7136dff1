"""What can be said of the image without a container engine."""

import re
import tomllib

from tests.deploy.chart import CHART, ROOT

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def test_the_build_gets_what_the_package_is_made_of_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    copied = {source for line in re.findall(r"(?m)^COPY (?!--from)(.*) \S+$", DOCKERFILE) for source in line.split()}
    assert copied == {*packages, project["project"]["readme"], "pyproject.toml", "constraints.txt", "LICENSE"}
    ignored = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in ignored and {line[1:] for line in ignored if line.startswith("!")} == copied


def test_images_are_pinned_and_compose_and_the_chart_agree_on_nats():
    files = DOCKERFILE + (ROOT / "compose.yaml").read_text() + (CHART / "values.yaml").read_text()
    images = set(re.findall(r"(?:BASE=|image: )(\S+)", files))
    assert len(images) == 3 and all(re.search(r":\d+\.\d+\.\d+", image) for image in images)


def test_the_last_stage_runs_as_a_numbered_user_other_than_root():
    assert re.findall(r"(?m)^USER (\S+)", DOCKERFILE.rpartition("FROM ")[2]) == ["10001:10001"]
