"""The workbench: its files, and the forms that it builds from the specs' schemas."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from trajecta_api import forms

FOLDER = Path(__file__).parent.parent / "web"
ALWAYS_CHECK = {"Cache-Control": "no-cache"}  # or an upgrade could mix old scripts with new

router = APIRouter(include_in_schema=False)


class Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(ALWAYS_CHECK)
        return response


@router.get("/")
def page() -> Response:
    policy = {"Content-Security-Policy": "connect-src 'self' blob:; frame-ancestors 'none'"}
    return FileResponse(FOLDER / "index.html", headers=policy | ALWAYS_CHECK)


@router.get("/forms")
def get_forms() -> dict[str, Any]:
    return forms.by_analysis()
