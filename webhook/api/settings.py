"""Defines the settings that belong to no feature. docs/settings.md is generated from every section's descriptions."""

from typing import Annotated, Literal, Protocol, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from webhook import __version__

DAY = 86_400

# YAML reads an unquoted `off` as false.
Mode = Annotated[
    Literal["deny", "warn", "audit", "off"], BeforeValidator(lambda mode: "off" if mode is False else mode)
]
AbsolutePath = Annotated[str, Field(pattern=r"^/[^\x00:$]+$")]
Port = Annotated[int, Field(ge=0, le=65_535)]


class Section(BaseModel):
    # Built once, as part of the whole: every `check` pays for this at start.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None or name not in cls.model_fields}


class Server(Section):
    host: str = Field("127.0.0.1", description="Every listener binds to this address.")
    port: Port = Field(8443, description="This HTTPS port serves every route.")
    dry_run_port: Port | None = Field(
        None, description="This HTTPS port serves only the dry run, and never asks for a client certificate."
    )
    health_port: Port | None = Field(None, description="This plain HTTP port serves only the probes and metrics.")
    tls_cert_file: str | None = Field(
        None, description="Serve the certificate in this file, and read it again when it changes."
    )
    tls_private_key_file: str | None = Field(None, description="This file holds the private key of that certificate.")
    client_ca_file: str | None = Field(None, description="Demand a client certificate from this CA on `port`.")
    cluster: Literal["auto", "always", "never"] = Field(
        "auto", description="Watch a cluster. `auto` does so inside a pod, or when `KUBECONFIG` is set."
    )
    events: bool = Field(False, description="Also write each admission warning as an Event on its object.")
    drain_seconds: int = Field(
        5, ge=0, description="After SIGTERM the server goes on answering for this long, while it is not ready."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="Messages below this level are not logged."
    )


class Certificates(Section):
    managed: bool = Field(False, description="`serve` keeps the Secret and the `caBundle` up to date by itself.")
    secret: str = Field("hwadmit-tls", description="The certificates are kept in this Secret, in `namespace`.")
    service: str = Field("hwadmit", description="The certificate carries the DNS names of this Service.")
    webhook_configuration: str = Field("hwadmit", description="Both webhook configurations have this name.")
    extra_names: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9*.:-]{1,253}$")], ...] = Field(
        (), description="The certificate carries these DNS names and IP addresses too."
    )
    ca_lifetime_seconds: int = Field(
        3650 * DAY,
        gt=0,
        le=36_500 * DAY,
        description="The CA is valid for this long, and is renewed when a third is left.",
    )
    lifetime_seconds: int = Field(
        365 * DAY,
        gt=0,
        description="The serving certificate is valid for this long, and is renewed when a third is left.",
    )
    overlap_seconds: int = Field(
        DAY, ge=0, description="When the CA is renewed, both are trusted for this long before and after the switch."
    )

    @model_validator(mode="after")
    def _leave_time_to_rotate(self) -> Self:
        if not 4 * self.overlap_seconds <= self.lifetime_seconds <= self.ca_lifetime_seconds:
            raise ValueError("lifetime_seconds must lie between 4 times overlap_seconds and ca_lifetime_seconds")
        return self


class CoreSettings(Section):
    image: str = Field(
        f"hwadmit:{__version__}",
        min_length=1,
        description="The init containers that hwadmit adds to pods run this image.",
    )
    image_pull_policy: Literal["IfNotPresent", "Always", "Never"] = Field(
        "IfNotPresent", description="The init containers that hwadmit adds have this pull policy."
    )
    namespace: str = Field("hwadmit", description="hwadmit runs in this namespace, and leaves its pods alone.")
    mode: Mode = Field(
        "deny", description="This decides what findings do. With `deny`, errors refuse a write and warnings warn."
    )
    rules: dict[str, Mode] = Field(
        {}, description="Give single rules a mode of their own, by id. Here `deny` also makes a warning refuse."
    )
    namespaces: dict[str, Mode] = Field(
        {}, description="Give namespaces a mode of their own. No rule is stricter than that mode there."
    )
    exclude: tuple[str, ...] = Field(
        (), description="`check` leaves out the files that match these `.gitignore` patterns."
    )
    paths: dict[str, dict[str, Mode]] = Field(
        {}, description="For `check`, give rules other modes in the files that match a `.gitignore` pattern."
    )
    exempt_namespaces: tuple[str, ...] = Field((), description="Nothing in these namespaces is checked or mutated.")
    server: Server = Server.model_construct()
    certificates: Certificates = Certificates.model_construct()


class _HasSettings(Protocol):
    @property
    def settings(self) -> CoreSettings: ...


class FeatureSettings(Section):
    """Holds a feature's top-level settings. The engine makes one class of CoreSettings and all of these."""

    @classmethod
    def of(cls, holder: _HasSettings) -> Self:
        return holder.settings  # type: ignore[return-value]
