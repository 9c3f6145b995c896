"""The settings that belong to no feature. docs/settings.md is generated from every section's descriptions."""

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
    host: str = Field("127.0.0.1", description="The address of every listener.")
    port: Port = Field(8443, description="HTTPS, all routes.")
    dry_run_port: Port | None = Field(None, description="HTTPS, the dry run alone, never with a client certificate.")
    health_port: Port | None = Field(None, description="Plain HTTP, probes and metrics alone.")
    tls_cert_file: str | None = Field(None, description="The serving certificate; read again when it changes.")
    tls_private_key_file: str | None = Field(None, description="Its key.")
    client_ca_file: str | None = Field(None, description="Demand a client certificate from this CA on `port`.")
    cluster: Literal["auto", "always", "never"] = Field(
        "auto", description="Watch a cluster. `auto`: inside a pod, or when `KUBECONFIG` is set."
    )
    drain_seconds: int = Field(5, ge=0, description="How long to go on answering after SIGTERM, while not ready.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least that is logged.")


class Certificates(Section):
    managed: bool = Field(False, description="`serve` keeps the Secret and the `caBundle` up to date by itself.")
    secret: str = Field("hwadmit-tls", description="The Secret, in `namespace`.")
    service: str = Field("hwadmit", description="The Service whose names the certificate carries.")
    webhook_configuration: str = Field("hwadmit", description="The name of both webhook configurations.")
    extra_names: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9*.:-]{1,253}$")], ...] = Field(
        (), description="More DNS names and IP addresses for the certificate."
    )
    ca_lifetime_seconds: int = Field(3650 * DAY, gt=0, le=36_500 * DAY, description="Renewed with a third left.")
    lifetime_seconds: int = Field(365 * DAY, gt=0, description="Of the serving certificate; renewed likewise.")
    overlap_seconds: int = Field(DAY, ge=0, description="How long two CAs are trusted before and after the switch.")

    @model_validator(mode="after")
    def _leave_time_to_rotate(self) -> Self:
        if not 4 * self.overlap_seconds <= self.lifetime_seconds <= self.ca_lifetime_seconds:
            raise ValueError("lifetime_seconds must lie between 4 times overlap_seconds and ca_lifetime_seconds")
        return self


class CoreSettings(Section):
    image: str = Field(f"hwadmit:{__version__}", min_length=1, description="The image of the containers we inject.")
    image_pull_policy: Literal["IfNotPresent", "Always", "Never"] = Field("IfNotPresent", description="For those.")
    namespace: str = Field("hwadmit", description="Where hwadmit runs. Pods there are left alone.")
    mode: Mode = Field("deny", description="What findings do. `deny`: errors refuse and warnings warn.")
    rules: dict[str, Mode] = Field({}, description="A mode by rule id. Here `deny` also makes a warning refuse.")
    namespaces: dict[str, Mode] = Field({}, description="A mode by namespace. No rule is stricter than it there.")
    exclude: tuple[str, ...] = Field((), description="Files that `check` leaves out, as `.gitignore` patterns.")
    paths: dict[str, dict[str, Mode]] = Field({}, description="For `check`, modes by rule id under each such pattern.")
    exempt_namespaces: tuple[str, ...] = Field((), description="Nothing there is judged or mutated.")
    server: Server = Server.model_construct()
    certificates: Certificates = Certificates.model_construct()


class _HasSettings(Protocol):
    @property
    def settings(self) -> CoreSettings: ...


class FeatureSettings(Section):
    """A feature's top-level settings. The engine makes one class of CoreSettings and all of these."""

    @classmethod
    def of(cls, holder: _HasSettings) -> Self:
        return holder.settings  # type: ignore[return-value]
