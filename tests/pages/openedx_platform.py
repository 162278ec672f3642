"""An LTI 1.3 platform on Open edX's own code, which runs in the senders' environment.

Its LtiAdvantageConsumer makes every launch, key set and access token, and checks ours. The class
list, the gradebook and dynamic registration are stand-ins, as Open edX keeps the first two in its
database and lacks the third.
"""

import json
import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import django
from django.conf import settings

settings.configure(PLATFORM_NAME="Test", SECRET_KEY="test")
django.setup()

from lti_consumer.data import Lti1p3LaunchData  # noqa: E402
from lti_consumer.lti_1p3.constants import LTI_1P3_CONTEXT_ROLE_MAP  # noqa: E402
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer  # noqa: E402
from lti_consumer.utils import get_data_from_cache  # noqa: E402

SET_UP = json.loads(Path(sys.argv[1]).read_text())
OWN, TOOL, COURSES = f"http://localhost:{SET_UP['port']}", SET_UP["tool"], SET_UP["courses"]
SCOPE = "https://purl.imsglobal.org/spec/lti-"
RECEIVED = {"scores": [], "registrations": []}


def consumer(client_id="tool-1"):
    launch = f"{TOOL}/lti/launch"
    return LtiAdvantageConsumer(
        *(OWN, f"{TOOL}/lti/login", launch, client_id, "1", SET_UP["key"], "key-1", [launch]),
        tool_keyset_url=f"{TOOL}/lti/keys",
    )


def course_page(user, role, course, client_id="tool-1"):
    data = Lti1p3LaunchData(user, role, client_id, f"{course}/{user}/{role}", context_id=course)
    source = escape(consumer(client_id).prepare_preflight_url(data))
    return f'<body style="margin:0"><iframe src="{source}" style="width:100%;height:95vh;border:0">'


def authenticate(**query):
    data = get_data_from_cache(query["lti_message_hint"])
    course, platform = data.context_id, consumer(data.config_id)
    name = COURSES[course].get(data.user_id, "The Teacher")
    platform.set_user_data(data.user_id, data.user_role, name, f"{data.user_id}@School.Example")
    platform.set_resource_link_claim("link")
    platform.set_context_claim(course, context_title=f"Course <i>{course}</i>")
    if course != "unlisted":
        platform.enable_nrps(f"{OWN}/members?course={course}")
        platform.enable_ags(f"{OWN}/columns", f"{OWN}/columns/1")
    fields = platform.generate_launch_request(query).items()
    inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields)
    submit = "<script>document.forms[0].submit()</script>"
    return f'<form method="post" action="{query["redirect_uri"]}">{inputs}</form>{submit}'


def members(course, page="0"):
    people = [(id_, name, "student") for id_, name in COURSES[course].items()]
    people.append(("teacher", "The Teacher", "staff"))
    half = people[int(page) :: 2]
    return {
        "members": [
            {"user_id": id_, "name": name, "roles": LTI_1P3_CONTEXT_ROLE_MAP[role]}
            for id_, name, role in half
        ]
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        query, headers = dict(parse_qsl(url.query)), {}
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        match url.path:
            case "/course":
                reply = course_page(**query)
            case "/authenticate":
                reply = authenticate(**query)
            case "/keys":
                reply = consumer().get_public_keyset()
            case "/token":
                reply = consumer().access_token(dict(parse_qsl(body)))
            case "/members" if query["course"] == "broken":
                self.send_error(500)
                return
            case "/members":
                wanted = f"{SCOPE}nrps/scope/contextmembership.readonly"
                assert consumer().check_token(bearer, [wanted])
                reply = members(**query)
                headers = (
                    {} if "page" in query else {"Link": f'<{OWN}{self.path}&page=1>; rel="next"'}
                )
            case "/columns/1/scores":
                assert consumer().check_token(bearer, [f"{SCOPE}ags/scope/score"])
                RECEIVED["scores"].append(reply := json.loads(body))
            case "/configuration":
                reply = {
                    "issuer": OWN,
                    "authorization_endpoint": f"{OWN}/authenticate",
                    "token_endpoint": f"{OWN}/token",
                    "jwks_uri": f"{OWN}/keys",
                    "registration_endpoint": f"{OWN}/registrations",
                    f"{SCOPE}platform-configuration": {},
                }
            case "/registrations":
                assert bearer == "one-time"
                RECEIVED["registrations"].append(json.loads(body))
                reply = json.loads(body) | {"client_id": "tool-2"}
            case _:
                reply = RECEIVED
        is_page = isinstance(reply, str)
        self.send_response(200)
        for header in (
            {"Content-Type": "text/html" if is_page else "application/json"} | headers
        ).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write((reply if is_page else json.dumps(reply)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", SET_UP["port"]), Handler).serve_forever()
