"""Stands in for a desktop: takes one notification on the session bus, and prints its body."""

from pathlib import Path

from jeepney import HeaderFields, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

with open_dbus_connection() as bus:
    bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
    Path("desktop-is-up").touch()

    while (message := bus.receive(timeout=30)).header.fields.get(HeaderFields.member) != "Notify":
        pass
    bus.send(new_method_return(message, "u", (1,)))
    print(message.body[4])
