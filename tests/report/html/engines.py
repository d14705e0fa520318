"""Stock Firefox and WebKit, which Playwright cannot drive, and nginx as a proxy with TLS. All on loopback."""

import os
import socket
import subprocess
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.webkitgtk.service import Service as WebKitService

from benchmarks.served import eventually
from deploy.local.control_plane import free_port

_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /tools/closeknit/ {{ proxy_pass {upstream}/; proxy_read_timeout 300s; }}
  }}
}}
"""


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def firefox(program):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "apt-get install firefox-esr")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # so it calls nobody at home
    options.accept_insecure_certs = True
    driver = program("geckodriver", "micromamba install -c conda-forge geckodriver")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@contextmanager
def webkit(program):
    """It has no headless mode, so it gets a screen of its own."""
    install = "apt-get install webkit2gtk-driver xvfb"
    screen = [program("Xvfb", install), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1100x24"]
    driver, options = program("WebKitWebDriver", install), webdriver.WebKitGTKOptions()
    options.accept_insecure_certs = True
    with _running(screen, stdout=subprocess.PIPE, text=True) as xvfb:
        display = {"DISPLAY": f":{xvfb.stdout.readline().strip()}", "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        with webdriver.WebKitGTK(options, WebKitService(driver, env=os.environ | display)) as browser:
            yield browser


@contextmanager
def proxied(program, upstream, folder):
    """Gives the address of the page, under a prefix."""
    nginx, port = program("nginx", "apt-get install nginx-light"), free_port()
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    request = [program("openssl", "apt-get install openssl"), "req", "-x509", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, *key, "-out", "cert.pem"], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, upstream=upstream))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with _running([nginx, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "stderr"]) as process:
        eventually(lambda: process.poll() is not None or listens())
        yield f"https://127.0.0.1:{port}/tools/closeknit/"
