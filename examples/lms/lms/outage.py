"""What a visitor sees while learntrace's database is down."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

import learntrace


class OutagePage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, learntrace.UnavailableError):
            return render(request, "outage.html", status=503)
        return None
