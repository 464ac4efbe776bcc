"""The sensors and wheels that robots are sold with. No hardware is needed to import this."""

from lexfirmware.board import Channel, Wheels, pair

XRP_REACH = 4.0
XRP_CHANNELS = (
    pair("encoder", "encoder")
    + pair("reflectance", "reflectance")
    + [Channel("range_front", "range", mount=(0.1, 0.0, 0.0), reach=XRP_REACH)]
)

POLOLU_3PI_CHANNELS = (
    pair("encoder", "encoder")
    + pair("bump", "reflectance")
    + [Channel("line_" + str(number), "reflectance") for number in range(1, 6)]
)

STOCK = {
    "xrp": (XRP_CHANNELS, Wheels(diameter=0.06, track=0.155, counts_per_turn=585, top_speed=0.5)),
    # The three editions differ in their gears. The encoders count 12 for each turn of a motor.
    "3pi": (POLOLU_3PI_CHANNELS, Wheels(0.032, 0.085, 12 * 29.86, top_speed=1.5)),
    "3pi-turtle": (POLOLU_3PI_CHANNELS, Wheels(0.032, 0.085, 12 * 75.81, top_speed=0.4)),
    "3pi-hyper": (POLOLU_3PI_CHANNELS, Wheels(0.032, 0.085, 12 * 15.25, top_speed=4.0)),
}
