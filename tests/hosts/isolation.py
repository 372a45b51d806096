"""A private network and /tmp for the clients, so that they can reach the mocks and nothing else.

A small process holds the namespaces. A socket stays in the network where it was made, so the holder
makes the mocks' listening sockets and hands them to the test process, which serves them from outside.
"""

import os
import shutil
import socket
import subprocess
import sys
import warnings

from support.paths import ROOT

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
HOLDER = """
import socket, sys
channel = socket.socket(fileno=int(sys.argv[1]))
while channel.recv(1):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(channel, [b"."], [listener.fileno()])
"""


def _set_up_command():
    needed = (str(ROOT), sys.executable, os.path.realpath(sys.executable))
    if any(path.startswith("/tmp/") for path in needed):
        return "ip link set lo up"
    return "ip link set lo up && mount -t tmpfs tmpfs /tmp"


class Isolation:
    def __enter__(self):
        self._holder = None
        has_tools = all(map(shutil.which, ("unshare", "nsenter", "ip")))
        if not has_tools or subprocess.run([*UNSHARE, "sh", "-c", _set_up_command()]).returncode:
            warnings.warn("no private network here: the clients share this machine's", stacklevel=1)
            return self
        self._channel, theirs = socket.socketpair()
        with theirs:
            hold = [sys.executable, "-c", HOLDER, str(theirs.fileno())]
            command = [*UNSHARE, "sh", "-c", f'{_set_up_command()} && exec "$@"', "sh", *hold]
            self._holder = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._listener().close()  # once this comes, the namespaces are ready
        return self

    def __exit__(self, *exception):
        if self._holder:
            self._channel.close()
            self._holder.wait()

    def _listener(self):
        self._channel.send(b".")
        return socket.socket(fileno=socket.recv_fds(self._channel, 1, 1)[1][0])

    def adopt(self, endpoint):
        """Move an Endpoint that has not started yet into the private network."""
        if self._holder:
            endpoint.socket.close()
            endpoint.socket = self._listener()
            endpoint.server_port = endpoint.socket.getsockname()[1]
        return endpoint

    def command(self, arguments, folder):
        if not self._holder:
            return arguments
        enter = ["--target", str(self._holder.pid), "--user", "--net", "--mount", "--preserve-credentials"]
        return [shutil.which("nsenter"), *enter, "env", "--chdir", str(folder), *arguments]
