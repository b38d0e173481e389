"""A stand-in for the atlas on the loopback interface."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

GENE = "ENSG00000000001"


def gene_xml(cores):
    """`cores` holds (antibody, tissue, patient, url)."""
    antibodies = "".join(
        f'<antibody id="{antibody}"><tissueExpression technology="IHC">'
        "<image><imageUrl>selected.jpg</imageUrl></image>"
        f"<data><tissue>{tissue}</tissue><patient><sex>Female</sex><age>50</age>"
        f"<patientId>{patient}</patientId><sample><assayImage><image>"
        f"<imageUrl>{url}</imageUrl></image></assayImage></sample></patient></data>"
        "</tissueExpression></antibody>\n"
        for antibody, tissue, patient, url in cores
    )
    return f"<proteinAtlas><entry><name>ABC1</name>\n{antibodies}</entry></proteinAtlas>"


def jpeg(seed):
    file = BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 255, (64, 64, 3), np.uint8)
    Image.fromarray(pixels).save(file, "JPEG")
    return file.getvalue()


class _Handler(BaseHTTPRequestHandler):
    timeout = 5

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        fault = server.faults[self.path].pop(0) if server.faults.get(self.path) else None
        body = server.files.get(self.path)
        if body is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        tag = f'"{hash(body)}"'
        resumes = self.headers["Range"] and self.headers["If-Range"] == tag
        start = int(self.headers["Range"][6:-1]) if resumes else 0
        self.send_response(206 if resumes else 200)
        if resumes:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        return self.wfile.write(body[start : start + 500 if fault == "cut" else None])

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    daemon_threads = False  # So that closing it waits for them, and none outlives its test.

    def handle_error(self, *_):
        """A client that hangs up is part of the tests. Any other error fails the one it is in."""
        if not isinstance(error := sys.exception(), ConnectionError):
            self.errors.append(error)


@pytest.fixture(name="server")
def atlas_server(monkeypatch):
    """Serves `files`. Each entry of `faults[path]`, a status or "cut", spoils one answer."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr("ihcq_gui.workflows.samples.atlas.SERVER", server.url)
        monkeypatch.setattr("ihcq_gui.atlas.download.RETRY_WAITS_S", (0, 0))
        cores = [
            ("HPA1", "breast", "7", "/1/10_A_1_1.jpg"),
            ("HPA2", "breast", "8", "/2/20_A_1_1.jpg"),
            ("HPA2", "liver", "9", "/2/20_B_1_1.jpg"),
        ]
        server.files = {core[3]: jpeg(seed) for seed, core in enumerate(cores)}
        server.files[f"/{GENE}.xml"] = gene_xml((*c[:3], server.url + c[3]) for c in cores).encode()
        server.faults, server.requests, server.errors = {}, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
    assert not server.errors
