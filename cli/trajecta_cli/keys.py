"""`trajecta keys`."""

from datetime import UTC, datetime

import typer

lazy from trajecta_cli.backend import migrated_backend
lazy from trajecta_shared import keys

app = typer.Typer(
    help="Manage API keys. Once one exists, every request needs one.", no_args_is_help=True
)


@app.command()
def create(name: str) -> None:
    """Print a new key. It is shown only this once."""
    print(keys.create(migrated_backend(), name))


@app.command()
def revoke(name: str) -> None:
    """End a key. Its data stays, for a new key of the same name."""
    keys.revoke(migrated_backend(), name)


@app.command("list")
def list_keys() -> None:
    """Show the names of the keys."""
    for key in keys.listed(migrated_backend()):
        created = datetime.fromtimestamp(key.created_at, UTC)
        print(f"{key.name}\t{created:%Y-%m-%d}\t{'active' if key.hash else 'revoked'}")
