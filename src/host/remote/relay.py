"""Opens a pseudo-terminal and relays it. The protocol is described in terminal.rs."""
import fcntl
import os
import select
import termios


def deliver(master: int) -> None:
    for _ in range(64):
        try:
            print("o" + os.read(master, 16384).hex(), flush=True)
        except BlockingIOError:
            return


def main() -> None:
    master, slave = os.openpty()
    os.set_blocking(master, False)
    print("\nwarpscope terminal", os.ttyname(slave), flush=True)
    orders = typed = b""
    while True:
        readable, writable, _ = select.select([0, master], [master] if typed else [], [])
        deliver(master)
        if writable:
            try:
                typed = typed[os.write(master, typed) :]
            except BlockingIOError:
                pass
        if 0 not in readable:
            continue
        more = os.read(0, 65536)
        if not more:
            return
        *lines, orders = (orders + more).split(b"\n")
        for line in lines:
            order, data = line[:1], bytes.fromhex(line[1:].decode())
            if order == b"i":
                typed += data
            elif order == b"r":
                fcntl.ioctl(master, termios.TIOCSWINSZ, data)
            elif order == b"d":
                deliver(master)
                print("d", flush=True)


main()
