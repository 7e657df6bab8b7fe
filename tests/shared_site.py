"""A shared server in this process, with keys for several people."""

from types import SimpleNamespace

from fastapi.testclient import TestClient

from app.settings import Settings
from app.store import keys
from app.web.server import create_app

PUBLIC_URL = "https://anchors.example"


def people(database, **settings):
    with database.write() as session:
        secrets = {
            name: keys.create(session, name, is_operator=name == "operator")
            for name in ("owner", "other", "operator")
        }
    app = create_app(Settings(public_url=PUBLIC_URL, model="scripted", **settings), database)

    def client(secret):
        return TestClient(
            app,
            base_url=f"{PUBLIC_URL}/api/v1",
            headers={"authorization": f"Bearer {secret}"} if secret else {},
        )

    return SimpleNamespace(
        app=app,
        secrets=secrets,
        nobody=client(None),
        client=client,
        **{name: client(secret) for name, secret in secrets.items()},
    )


def view_of(*trace_ids, revision=1, **settings):
    return {
        "traces": [{"id": trace_id, "revision": revision} for trace_id in trace_ids],
        "settings": settings,
    }


def publish(client, *views, title="A story", visibility=None):
    steps = [{"text": f"Step {place}.", "view": view} for place, view in enumerate(views, 1)]
    case_id = client.post("/cases", json={"title": title, "steps": steps}).json()["id"]
    client.post(f"/cases/{case_id}/versions").raise_for_status()
    if visibility:
        client.put(f"/cases/{case_id}/sharing", json={"visibility": visibility}).raise_for_status()
    return case_id
