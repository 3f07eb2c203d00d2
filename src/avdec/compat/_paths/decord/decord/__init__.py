from _avdec_switch import load

load("decord")
