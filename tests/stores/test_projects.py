"""Related projects: what their manifests say, `recall projects`, and packs that draw on a dependency."""

import json

import pytest
from driving import write
from forked import recall

from recall import Recall, RecallError
from recall.capture.project import read_manifests

MANIFESTS = {
    "pyproject.toml": '[project]\nname = "web"\ndependencies = ["api[x]>=1; os_name==\'nt\'", "lib @ file:///lib"]',
    "requirements.txt": "# pinned\n-r base.txt\napi==1.0\nhttps://example.org/x.whl\n-e ../lib\n",
    "package.json": '{"name": "web", "dependencies": {"api": "file:../api"}, "peerDependencies": {"lib": "*"}}',
    "composer.json": '{"name": "web", "require": {"api": "^1", "lib": "^2"}}',
    "Cargo.toml": '[package]\nname = "web"\n[dependencies]\napi = "1"\nalias = { package = "lib", path = ".." }',
    "go.mod": "module web\n\nrequire api v1.0.0\nrequire (\n\tlib v0.1.0 // ours\n\tother v2.0.0 // indirect\n)\n",
    "pom.xml": '<project xmlns="urn:x"><artifactId>web</artifactId><dependencies><dependency><artifactId>api'
    "</artifactId></dependency><dependency><artifactId>lib</artifactId></dependency></dependencies></project>",
    "pubspec.yaml": "name: web\ndependencies:\n  api:\n    path: ../api\n  lib: ^1.0.0\n",
    "Gemfile": "gem 'api'\n# gem 'old'\n  gem \"lib\", path: '../lib'\n",
    "mix.exs": '[app: :web, deps: deps()]\n    [{:api, "~> 1.0"},\n     {:lib, path: "../lib"}]\n',
    "build.gradle": "implementation 'org.shop:api:1.0'\n  api(\"org.shop:lib:2\")\n",
}


@pytest.mark.parametrize("file", MANIFESTS)
def test_a_manifest_gives_its_name_and_dependencies_and_a_broken_one_nothing(file):
    ((name, _, dependencies),) = read_manifests({file: MANIFESTS[file]})
    assert (name, dependencies) == ("web" if "web" in MANIFESTS[file] else "", ["api", "lib"])
    assert not any(each for found in read_manifests({file: "[{<"}) for each in found)


@pytest.fixture
def shop(tmp_path):
    def project(folder, name, *dependencies):
        about = {"name": name, "description": f"The {folder}", "dependencies": dict.fromkeys(dependencies, "*")}
        write(tmp_path / folder / "package.json", json.dumps(about))
        memory = Recall(tmp_path / folder / ".recall", model="none")
        memory.capture_project()
        return memory

    return project("web", "@shop/web", "@shop/api", "react"), project("api", "@shop/api"), project("blog", "blog")


def test_projects_are_listed_with_their_grants_and_dependencies(shop, tmp_path):
    web, api, blog = shop
    assert "Name: @shop/web\nPurpose: The web\nDepends on: @shop/api, react\n" in web.list(key="project")[0].text
    Recall(tmp_path / "bare" / ".recall").create()
    api.grant(web.path)
    api.namespace("alice").add("A rule", "rule")
    write(blog.path / "config.toml", "[")
    found = {each.name: each for each in web.projects()}
    assert sorted(found) == ["api", "bare", "blog", "web"]
    assert (found["web"].purpose, found["web"].stack) == ("The web", ["JavaScript", "react"])
    assert (found["web"].depends_on, found["api"].grants) == ([str(api.path)], [str(web.path)])
    assert "not valid TOML" in found["blog"].error
    assert "  depends on   api\n" in recall("projects", cwd=tmp_path).stdout
    with pytest.raises(RecallError, match="an agent cannot"):
        web.for_agent().projects()


def test_a_pack_draws_on_a_dependency_only_while_that_grants_it(shop):
    web, api, blog = shop

    def told(memory=web):
        return memory.context("what is the rate limit of the orders endpoint?")

    api.add("The rate limit of the orders endpoint is 50 a second, enforced at 10.1.2.3")
    api.add("The rate limit of the orders endpoint is lifted for our board", sensitivity="private")
    blog.add("The rate limit of the orders endpoint was our most read post")
    blog.grant(web.path)
    assert told().items == []
    api.grant(web.path)
    (item,) = (pack := told()).items
    assert (item.scope, "50 a second" in pack.text, ", api," in pack.text) == ("api", True, True)
    assert "10.1.2.3" not in pack.text
    assert told(web.namespace("alice")).items == []
    api.grant(web.path, revoke=True)
    assert told().items == []


def test_a_dependencys_rule_is_no_rule_here_and_its_damage_no_failure(shop):
    web, api, _ = shop
    api.review(accept=api.add("Never retry the orders endpoint without a backoff", "rule").id)
    api.grant(web.path)
    task = "can I retry the orders endpoint without a backoff?"
    assert [(item.scope, item.section) for item in web.context(task).items] == [("api", "relevant")]
    write(api.path / "config.toml", '[redaction]\npatterns = ["("]')
    assert web.context(task).status == "none"
