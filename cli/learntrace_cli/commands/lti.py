"""`learntrace lti`."""

from typing import Annotated

import typer

from learntrace.types.errors import InvalidInputError
from learntrace_cli.options import Database, Tenant, open_tracer, out

app = typer.Typer()
lti = typer.Typer(help="Let an LMS open the dashboard, through LTI 1.3.", no_args_is_help=True)
app.add_typer(lti, name="lti")

Url = Annotated[str, typer.Option(help="Where browsers reach `learntrace serve`.")]
StudentId = Annotated[
    str, typer.Option(help="How answers name a student, from {sub}, {email}, {sourcedid}, {iss}.")
]
CourseId = Annotated[str, typer.Option(help="How answers name a course, from {id} and {iss}.")]
Issuer = Annotated[str, typer.Option(help="The LMS's issuer, or platform id.")]
ClientId = Annotated[str, typer.Option(help="The id that the LMS gave this tool.")]


@lti.command()
def invite(
    url: Url,
    student_id: StudentId = "{sub}",
    course_id: CourseId = "{id}",
    tenant: Tenant = "default",
    database: Database = None,
) -> None:
    """Print an address with which one LMS can register itself, within a week."""
    from learntrace_consumer.lti import app as tool
    from learntrace_consumer.lti.platforms import Setup
    from learntrace_consumer.lti.registry import Registry

    with open_tracer(database) as tracer:
        out.print(tool.invite(Registry(tracer), Setup(url, tenant, student_id, course_id)))


@lti.command()
def add(
    url: Url,
    issuer: Issuer,
    client_id: ClientId,
    login_url: Annotated[str, typer.Option(help="The LMS's address for authentication requests.")],
    token_url: Annotated[str, typer.Option(help="The LMS's address for access tokens.")],
    keys_url: Annotated[str, typer.Option(help="The LMS's public keyset.")],
    deployment: Annotated[
        list[str] | None, typer.Option(help="A deployment id. Repeatable. Default: any.")
    ] = None,
    student_id: StudentId = "{sub}",
    course_id: CourseId = "{id}",
    tenant: Tenant = "default",
    database: Database = None,
) -> None:
    """Register an LMS by hand, or change its registration."""
    from learntrace_consumer.lti.platforms import Platform, Setup
    from learntrace_consumer.lti.registry import Registry

    setup = Setup(url, tenant, student_id, course_id)
    platform = Platform(
        setup, issuer, client_id, login_url, token_url, keys_url, tuple(deployment or ())
    )
    with open_tracer(database) as tracer:
        Registry(tracer).save("platform", platform.name, platform, tenant)
    out.print("Registered. The LMS needs these addresses.")
    for name in ("login", "launch", "keys"):
        out.print(f"  {name:<8}{setup.address(name)}")


@lti.command("list")
def list_platforms(database: Database = None) -> None:
    """Show each registration, as the command that would make it."""
    import shlex

    from msgspec.structs import asdict

    from learntrace_consumer.lti.platforms import Platform
    from learntrace_consumer.lti.registry import Registry

    with open_tracer(database) as tracer:
        platforms = Registry(tracer).read("platform", Platform)
    for platform in platforms:
        values = [*(asdict(platform.setup) | asdict(platform)).items()]
        values += [("deployment", one) for one in platform.deployments]
        options = (f"--{k.replace('_', '-')}={v}" for k, v in values if isinstance(v, str))
        out.print(shlex.join(["learntrace", "lti", "add", *options]))
    if not platforms:
        out.print("No LMS is registered.")


@lti.command()
def remove(issuer: Issuer, client_id: ClientId, database: Database = None) -> None:
    """End an LMS's launches, open visits and gradebook updates."""
    from learntrace_consumer.lti.courses import Course
    from learntrace_consumer.lti.platforms import name_of
    from learntrace_consumer.lti.registry import Registry

    name = name_of(issuer, client_id)
    with open_tracer(database) as tracer:
        registry = Registry(tracer)
        if not registry.platform(name):
            raise InvalidInputError("No LMS has this issuer and client id. See `lti list`.")
        registry.delete("platform", name)
        for course in registry.read("gradebook", Course):
            if course.platform == name:
                registry.delete("gradebook", course.name)
