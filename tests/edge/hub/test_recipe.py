import re

import psycopg
from sqlalchemy import make_url

from tests.support import ROOT, enose


def test_the_documented_database_can_be_used_by_its_own_user(postgres, home):
    page, server = (ROOT / "docs/hub.md").read_text(), postgres()
    (recipe,) = re.findall(r"(?ms)^```sql\n(.*?)^```", page)
    with psycopg.connect(server, autocommit=True) as administrator:
        for statement in recipe.replace("enose", "lab").splitlines():  # enose is the superuser here
            administrator.execute(statement)
    url = f"postgresql://lab:secret@127.0.0.1:{make_url(server).port}/lab"
    (home / "enose.toml").write_text(f'[hub]\ndatabase = "{url}"')
    assert enose("results", "--hub", "--json") == []
