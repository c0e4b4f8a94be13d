"""How different two colours look, also to people who lack one of the three kinds of cone."""

from math import dist

# In linear RGB, at full severity, from Machado, Oliveira and Fernandes (2009).
VISIONS = {
    "typical": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "protanopia": (
        (0.152286, 1.052583, -0.204868),
        (0.114503, 0.786281, 0.099216),
        (-0.003882, -0.048116, 1.051998),
    ),
    "deuteranopia": (
        (0.367322, 0.860646, -0.227968),
        (0.280085, 0.672501, 0.047413),
        (-0.011820, 0.042940, 0.968881),
    ),
    "tritanopia": (
        (1.255528, -0.076749, -0.178779),
        (-0.078411, 0.930809, 0.147602),
        (0.004733, 0.691367, 0.303900),
    ),
}
# To XYZ, relative to the white of D65.
TO_XYZ = ((0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0178, 0.1095, 0.8728))


def channels(css):
    return [int(part) for part in css[css.index("(") + 1 : -1].split(",")]


def _linear(rgb):
    return [c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in rgb]


def _times(matrix, vector):
    return [min(1, max(0, sum(a * b for a, b in zip(row, vector, strict=True)))) for row in matrix]


def lab(rgb, vision):
    xyz = _times(TO_XYZ, _times(VISIONS[vision], _linear(rgb)))
    x, y, z = (c ** (1 / 3) if c > 0.008856 else 7.787 * c + 16 / 116 for c in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def difference(a, b, vision):
    """CIE76, in which about 2 is the least that can be seen."""
    return dist(lab(a, vision), lab(b, vision))


def contrast(a, b):
    """WCAG's ratio, from 1 to 21."""
    dark, light = sorted(_times(TO_XYZ, _linear(rgb))[1] + 0.05 for rgb in (a, b))
    return light / dark
