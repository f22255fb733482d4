"""XBee modules on pseudo-terminals, which enforce payload size, baud rate and loss.

The framing is written out here rather than taken from Digi's library, so that each checks the other.
"""

import contextlib
import os
import random
import select
import termios
import threading
import time
import tty

START, ESCAPE = 0x7E, 0x7D
DELIVERED, NO_ACKNOWLEDGEMENT, NOT_JOINED, NO_BUFFERS, TOO_LARGE = 0x00, 0x21, 0x22, 0x32, 0x74
GUARD_S = 0.2
QUEUE_LENGTH = 4
SEARCH_S = 0.5  # for a module that is not there
# What an XBee 3 reports under each firmware.
ZIGBEE = {'HV': 0x4247, 'VR': 0x100D}
IEEE_802_15_4 = {'HV': 0x4247, 'VR': 0x200D}
DIGIMESH = {'HV': 0x4247, 'VR': 0x300D, 'AI': None}


class Air:
    """The network. One thread runs all its modules until the `with` block ends."""

    def __init__(self, folder, *, loss=0.0):
        self.loss = loss
        self.random = random.Random(0)
        self.modules = {}
        self.lock = threading.RLock()
        self._folder = folder
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        for module in self.modules.values():
            module.unplug()

    def add(self, address, **settings):
        with self.lock:
            self.modules[address] = EmulatedXBee(self, address, self._folder / f'xbee-{address}', **settings)
        return self.modules[address]

    def _run(self):
        while not self._stopped.wait(0.004):
            with self.lock:
                for module in self.modules.values():
                    module.step(time.monotonic())


class EmulatedXBee:
    def __init__(self, air, address, path, *, mode=1, baud_rate=115200, payload_bytes=84, **registers):
        self.path = path
        self.stalled = False  # neither reads nor writes its serial line
        self.status_loss = 0.0
        self.statuses = []  # of every packet that it was asked to send
        self.registers = {'AP': mode, 'NP': payload_bytes, 'AI': 0, 'EE': 0, 'NT': 1, **ZIGBEE, **registers}
        self.registers.update(SH=int(address[:8], 16), SL=int(address[8:], 16))
        self._air, self._address = air, address
        self._baud_rate, self._payload_bytes = baud_rate, payload_bytes
        self._master = None
        self.plug()

    def plug(self):
        with self._air.lock:
            self._master, self._slave = os.openpty()
            tty.setraw(self._slave)
            os.set_blocking(self._master, False)
            self.path.symlink_to(os.ttyname(self._slave))
            self._input, self._output, self._searches = bytearray(), bytearray(), []
            self._commanded = self._escaping = False
            self._stepped_at = self._input_at = time.monotonic()

    def unplug(self):
        with self._air.lock:
            if self._master is not None:
                self.path.unlink()
                os.close(self._master)
                os.close(self._slave)
                self._master = None

    def emit(self, noise):
        """Put raw bytes on the line to the host."""
        with self._air.lock:
            self._output += noise

    def step(self, now):
        if self._master is None:
            return
        n_bytes = int(min(now - self._stepped_at, 0.1) * self._baud_rate / 10)
        self._stepped_at = now
        if self.stalled:
            self._output.clear()
            return
        matched = termios.tcgetattr(self._slave)[4] == getattr(termios, f'B{self._baud_rate}')
        if select.select([self._master], [], [], 0)[0]:
            received = os.read(self._master, n_bytes)
            if matched:
                self._take(received, now)
        if self._input == b'+++' and now - self._input_at > GUARD_S:
            self._input.clear()
            self._commanded = True
            self._output += b'OK\r'
        while self._searches and self._searches[0][0] < now:
            self._report(self._searches.pop(0)[1], NO_ACKNOWLEDGEMENT)
        with contextlib.suppress(BlockingIOError):
            os.write(self._master, self._output[:n_bytes] if matched else b'')
        del self._output[:n_bytes]

    def _take(self, received, now):
        if now - self._input_at > GUARD_S and received.startswith(b'+'):
            self._input.clear()
        self._input_at = now
        for byte in received:
            if self.registers['AP'] == 2 and byte == START:
                self._input.clear()
            if self.registers['AP'] == 2 and byte == ESCAPE:
                self._escaping = True
                continue
            self._input.append(byte ^ 0x20 if self._escaping else byte)
            self._escaping = False
            if self._commanded:
                self._take_command()
            elif self.registers['AP'] and not b'+++'.startswith(self._input):
                self._take_message()

    def _take_command(self):
        if self._input.endswith(b'\r'):
            command = self._input[2:-1].decode()
            self._input.clear()
            self._commanded = command != 'CN'
            known = self.registers.get(command)
            self._output += b'OK\r' if command == 'CN' else b'ERROR\r' if known is None else b'%X\r' % known

    def _take_message(self):
        line = self._input
        if line[0] != START:
            del line[:-1]
        elif len(line) > 3 and len(line) == 4 + int.from_bytes(line[1:3], 'big'):
            body, intact = bytes(line[3:-1]), sum(line[3:]) % 256 == 0xFF
            line.clear()
            if intact and body[0] in (0x08, 0x09):
                self._answer(body[1], body[2:].decode())
            elif intact and body[0] == 0x10:
                self._transmit(body[1], body[2:10].hex().upper(), body[14:])

    def _answer(self, request, command):
        head = bytes([0x88, request]) + command[:2].encode()
        if command == 'ND':
            for address in self._air.modules.keys() - {self._address}:
                self._say(head + b'\0\xff\xfe' + bytes.fromhex(address) + b' \0\xff\xfe\x01\0\xc1\x05\x10\x1e')
        elif (value := self.registers.get(command)) is not None:
            self._say(head + b'\0' + value.to_bytes(1 if command == 'AP' else 4, 'big'))
        else:
            self._say(head + b'\x02')

    def _transmit(self, request, address, packet):
        other = self._air.modules.get(address)
        if len(packet) > self._payload_bytes:
            self._report(request, TOO_LARGE)
        elif self.registers['AI']:
            self._report(request, NOT_JOINED)
        elif len(self._searches) >= QUEUE_LENGTH:
            self._report(request, NO_BUFFERS)
        elif other is None or other._master is None:
            self._searches.append((self._stepped_at + SEARCH_S, request))
        elif self._air.random.random() < self._air.loss:
            self._report(request, NO_ACKNOWLEDGEMENT)
        else:
            other._say(b'\x90' + bytes.fromhex(self._address) + b'\xff\xfe\x01' + packet)
            self._report(request, DELIVERED)

    def _report(self, request, status):
        self.statuses.append(status)
        if request and self._air.random.random() >= self.status_loss:
            self._say(bytes([0x8B, request, 0xFF, 0xFE, 0, status, 0]))

    def _say(self, body):
        self._output.append(START)
        for byte in len(body).to_bytes(2, 'big') + body + bytes([0xFF - sum(body) % 256]):
            special = self.registers['AP'] == 2 and byte in (START, ESCAPE, 0x11, 0x13)
            self._output += bytes([ESCAPE, byte ^ 0x20] if special else [byte])
