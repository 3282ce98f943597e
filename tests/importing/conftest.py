import pytest

from npcbrain.cli import importing, main


@pytest.fixture(autouse=True)
def _with_the_command(monkeypatch):
    def build_app(build=main.build_app):
        app = build()
        app.command("import")(importing.command)
        return app

    monkeypatch.setattr(main, "build_app", build_app)
