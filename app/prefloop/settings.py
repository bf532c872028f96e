"""Settings, read from environment variables that start with PREFLOOP_."""

from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

LOOPBACK = ("localhost", "127.0.0.1", "::1")
OWN_FOLDERS = ("api", "join", "label", "projects", "sign-in", "static", "study")
"""Of the service's addresses. Under such a prefix, nobody could tell if a proxy had stripped it."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PREFLOOP_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("prefloop"))
    database_url: SecretStr | None = None
    admin_token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#]+[^?#]*$")
    requests_per_second: int = Field(2000, ge=1)
    upload_megabytes: int = Field(4096, ge=1)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    oidc_issuer: str | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: SecretStr | None = None

    url: str = "http://127.0.0.1:8000"
    token: SecretStr | None = None

    @field_validator("public_url")
    @classmethod
    def _has_a_path_of_its_own(cls, url: str | None) -> str | None:
        if urlsplit(url or "").path.strip("/") in OWN_FOLDERS:
            raise ValueError("Prefloop uses this path itself; choose another, such as /prefloop")
        return url

    @field_validator("oidc_issuer")
    @classmethod
    def _is_private(cls, issuer: str | None) -> str | None:
        parts = urlsplit(issuer or "")
        is_local = parts.scheme == "http" and parts.hostname in LOOPBACK
        if issuer and not (is_local or (parts.scheme == "https" and parts.hostname)):
            raise ValueError("it must start with https://, unless it is on this machine")
        return issuer

    @field_validator("oidc_client_id")
    @classmethod
    def _comes_with_issuer(cls, client_id: str | None, known: ValidationInfo) -> str | None:
        if "oidc_issuer" in known.data and bool(client_id) != bool(known.data["oidc_issuer"]):
            raise ValueError("set both this and PREFLOOP_OIDC_ISSUER, or neither")
        return client_id

    @property
    def admin_token_file(self) -> Path:
        return self.home / "admin-token"
