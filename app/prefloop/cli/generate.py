"""`prefloop generate` and `prefloop endpoints`: fresh responses from language models."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError

import prefloop
from prefloop.cli import file_options as option
from prefloop.cli.terminal import Json, print_json, print_table, progress_bar
from prefloop.formats.errors import explain

if TYPE_CHECKING:
    from prefloop.schemas.generation import GenerationReport, Sampling
    from prefloop.service.generation.asks import Model

Checked = TypeVar("Checked", bound=BaseModel)

_FILES = "Files, with no service"
_KEY_HELP = "The environment variable that holds the key, such as OPENAI_API_KEY."


def generate(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="PROJECT | FILE...", help="A project, or with --url files."),
    ],
    model: Annotated[list[str], typer.Option("--model", "-m", help="Repeat it for several.")],
    n: Annotated[int, typer.Option("-n", help="Responses to a prompt from each model.")] = 1,
    max_tokens: Annotated[int, typer.Option(help="The longest reply.")] = 1024,
    temperature: Annotated[float | None, typer.Option(help="Else the server's own.")] = None,
    top_p: Annotated[float | None, typer.Option(help="Else the server's own.")] = None,
    system: Annotated[str, typer.Option(help="A system message for every prompt.")] = "",
    variant: Annotated[
        str | None, typer.Option(help="A name that makes these settings a source of their own.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Only this many prompts, as a trial.")] = None,
    as_json: Json = False,
    url: Annotated[
        list[str] | None,
        typer.Option(help="The server of all models, or one for each.", rich_help_panel=_FILES),
    ] = None,
    key_env: Annotated[
        list[str] | None,
        typer.Option(help=f"{_KEY_HELP} One for each --url; '' for none.", rich_help_panel=_FILES),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", dir_okay=False, help="Native JSON Lines.", rich_help_panel=_FILES
        ),
    ] = None,
    concurrency: Annotated[
        int | None,
        typer.Option(help="Requests at once to a server; else 4.", rich_help_panel=_FILES),
    ] = None,
    from_: option.From = None,
    encoding: option.Encoding = "utf-8",
    column: option.Columns = None,
) -> None:
    """Have models answer the prompts of a project or of files. Run it again to resume."""
    from prefloop.schemas.generation import Sampling

    sampling = _checked(
        Sampling,
        models=model,
        n=n,
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        system=system,
        variant=variant,
        limit=limit,
    )
    if url and out:
        from prefloop.service.generation import of_files
        from prefloop.service.generation.sampling import Sampler

        sampler = Sampler.of(_models(model, url, key_env, concurrency), sampling)
        files, reading = list(map(Path, targets)), option.read_options(from_, encoding, column)
        with progress_bar("Generating") as advance:
            report = of_files.generate(
                files, reading, sampler, out, lambda made, total: advance(made / total)
            )
    elif url or out or key_env or concurrency or targets[1:] or Path(targets[0]).is_file():
        raise typer.BadParameter(
            "for files, give --url and --out; for a project, only its name and its models"
        )
    else:
        report = _in_project(targets[0], sampling)
    print_json(report) if as_json else typer.echo(str(report))
    if report.failed:
        raise typer.Exit(1)


def endpoints(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="To set, try or remove; else all.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="It usually ends in /v1.")] = None,
    model: Annotated[
        list[str] | None, typer.Option("--model", "-m", help="Repeat it for several.")
    ] = None,
    key_env: Annotated[str | None, typer.Option(help=_KEY_HELP)] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Requests at once from a job; at first 4.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it, with its key.")] = False,
    as_json: Json = False,
) -> None:
    """List the OpenAI-compatible servers that projects use. As an admin, set and try one."""
    setting = bool(url or model or key_env or concurrency)
    if (setting or remove) and not name:
        raise typer.BadParameter("name the endpoint")
    with prefloop.Client() as client:
        if name is None:
            listed = client.endpoints()
            rows = [
                (one.name, ", ".join(one.models), one.url, "stored" if one.has_key else "none")
                for one in listed
            ]
            headings = ("name", "models", "url", "key")
            print_json(listed) if as_json else print_table("Endpoints", headings, rows)
        elif remove:
            client.remove_endpoint(name)
        else:
            if setting:
                _set_endpoint(client, name, url, model, _key(key_env), concurrency)
            checked = client.check_endpoint(name)
            print_json(checked) if as_json else typer.echo(checked.outcome)
            raise typer.Exit(0 if checked.works else 1)


def _set_endpoint(
    client: "prefloop.Client",
    name: str,
    url: str | None,
    models: list[str] | None,
    key: str | None,
    concurrency: int | None,
) -> None:
    """What is not given stays as it is."""
    for known in client.endpoints():
        if known.name == name:
            url, models = url or known.url, models or known.models
            concurrency = concurrency or known.concurrency
    if not (url and models):
        raise typer.BadParameter("a new endpoint needs --url and --model")
    more = {"concurrency": concurrency} if concurrency else {}
    client.set_endpoint(name, url, models, key=key, **more)


def _in_project(slug: str, sampling: "Sampling") -> "GenerationReport":
    with prefloop.Client() as client, progress_bar("Generating") as advance:
        try:
            return client.project(slug).generate(
                **dict(sampling), on_progress=lambda job: advance(job.progress)
            )
        except KeyboardInterrupt:
            typer.echo("The job goes on. The project's Generate page can cancel it.", err=True)
            raise


def _models(
    names: list[str], urls: list[str], variables: list[str] | None, concurrency: int | None
) -> list["Model"]:
    from prefloop.schemas.generation import EndpointSettings
    from prefloop.service.generation.asks import Model

    if len(urls) not in (1, len(names)):
        raise typer.BadParameter("give one --url, or one for each --model")
    if variables and len(variables) != len(urls):
        raise typer.BadParameter("give one --key-env for each --url, with '' for no key")
    servers: dict[str, EndpointSettings] = {}
    for url, variable in zip(urls, variables or [""] * len(urls), strict=True):
        server = _checked(
            EndpointSettings,
            name=f"url-{urls.index(url) + 1}",
            url=url,
            models=names,
            key=_key(variable),
            **({} if concurrency is None else {"concurrency": concurrency}),
        )
        servers.setdefault(url, server)
    return [Model(servers[urls[at % len(urls)]], name) for at, name in enumerate(names)]


def _key(variable: str | None) -> str | None:
    """A key on the command line would show in the shell's history and in the list of processes."""
    if variable and not os.environ.get(variable):
        raise typer.BadParameter("--key-env must name an environment variable that is set")
    return os.environ[variable] if variable else None


def _checked(schema: type[Checked], **fields: Any) -> Checked:
    try:
        return schema(**fields)
    except ValidationError as error:
        raise typer.BadParameter(explain(error)) from None
