"""Sends the tracking events on stdin with Open edX's own code. It runs in that code's environment.

Arguments: the site, the route URL, and the auth keys to send with singly and in bulk.
"""

import json
import sys
from importlib import import_module

import django
from django.conf import settings

site, url, singly, in_bulk = sys.argv[1:]
settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "event_routing_backends"],
    SECRET_KEY="test",
    LMS_ROOT_URL=site,
    XAPI_AGENT_IFI_TYPE="external_id",
)
django.setup()

# These two ask edx-platform's database.
transformer = import_module("event_routing_backends.processors.xapi.transformer")
transformer.get_anonymous_user_id = lambda user, _: f"user-{user}"
transformer.get_course_from_id = lambda _: {"display_name": "Sums"}
import_module("event_routing_backends.processors.xapi.event_transformers")
registry = import_module("event_routing_backends.processors.xapi.registry").XApiTransformersRegistry
client = import_module("event_routing_backends.utils.xapi_lrs_client").LrsClient

statements = []
for event in json.load(sys.stdin):
    made = registry.get_transformer(event).transform()
    statements += [json.loads(one.to_json()) for one in (made if type(made) is list else [made])]
for _ in range(2):  # as after a lost reply
    for one in statements:
        client(url, "1.0.3", "Bearer", singly).send(one, "event")
    client(url, "1.0.3", "Bearer", in_bulk).bulk_send(statements)
