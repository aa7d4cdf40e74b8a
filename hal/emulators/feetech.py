"""Feetech STS3215 servos: each one's register file, and the line that they share."""

import math

STEPS = 4096
FREE_STEPS_PER_S = 3140  # 46 rpm
BOOT_S = 0.06
ID, LOW, HIGH, MAX_CELSIUS, MAX_VOLTAGE, MIN_VOLTAGE, MAX_TORQUE = 5, 9, 11, 13, 14, 15, 16
OFFSET, SAFE_TORQUE, OVERLOAD_TIME, OVERLOAD_LOAD = 31, 34, 35, 36
TORQUE, GOAL, TORQUE_LIMIT, LOCK, POSITION, SPEED, LOAD = 40, 42, 48, 55, 56, 58, 60
VOLTAGE, CELSIUS, ERRORS, MOVING = 62, 63, 65, 66
BAD_VOLTAGE, TOO_HOT, OVERLOADED = 1, 4, 32

# The first 40 registers as they leave the factory.
FACTORY = bytes(
    (
        *(3, 10, 0, 9, 3, 1, 0, 0, 1, 0, 0, 255, 15, 70, 140, 40, 232, 3, 12, 44),
        *(47, 32, 32, 0, 16, 0, 1, 1, 54, 1, 1, 0, 0, 0, 20, 200, 80, 10, 200, 200),
    )
)


class Servo:
    """Whoever owns it moves `shaft`, and reads `target` to learn where it pulls to."""

    def __init__(self, shaft: float = 0.0) -> None:
        self.eeprom = bytearray(FACTORY)
        self.shaft = shaft  # in steps of the bare encoder, and not wrapped
        self.effort = 0.0  # the signed share of its torque limit that it meets
        self.volts, self.celsius = 12.1, 31
        self.connected = True
        self.restart(boot_s=0.0)

    def restart(self, boot_s: float = BOOT_S) -> None:
        """As after a brown-out: silent for a moment, then with no torque and the goal 0."""
        self.memory = self.eeprom + bytearray(256 - len(FACTORY))
        self.memory[LOCK] = 1
        self.put(TORQUE_LIMIT, self.word(MAX_TORQUE))
        self._booting_s, self._strained_s, self._was = boot_s, 0.0, self.shaft

    def store(self, id_: int, offset: int = 0, low: int = 0, high: int = STEPS - 1) -> None:
        """What an earlier calibration left in it."""
        self.memory[ID] = id_
        self.put(OFFSET, offset, 0x800)
        self.put(LOW, low)
        self.put(HIGH, high)
        self.eeprom = self.memory[: len(FACTORY)]

    def word(self, address: int, sign: int = 0x10000) -> int:
        value = int.from_bytes(self.memory[address : address + 2], "little")
        return sign - value if value & sign else value

    def put(self, address: int, value: int, sign: int = 0x8000) -> None:
        self.memory[address : address + 2] = (sign - value if value < 0 else value).to_bytes(2, "little")

    @property
    def listening(self) -> bool:
        return self.connected and self._booting_s <= 0

    @property
    def position(self) -> int:
        return (round(self.shaft) - self.word(OFFSET, 0x800)) % STEPS

    @property
    def target(self) -> float | None:
        """The shaft's, or None while it is limp. It never takes the short way across its count's wrap."""
        if not self.memory[TORQUE]:
            return None
        return (
            round(self.shaft)
            + min(max(self.word(GOAL, 0x8000), self.word(LOW)), self.word(HIGH))
            - self.position
        )

    def advance(self, span_s: float) -> None:
        memory, speed, self._was = self.memory, (self.shaft - self._was) / span_s, self.shaft
        self._booting_s -= span_s
        limit = 10 * memory[SAFE_TORQUE] if memory[ERRORS] & OVERLOADED else self.word(TORQUE_LIMIT)
        duty = min(max(self.effort * limit + 1000 * speed / FREE_STEPS_PER_S, -limit), limit) * memory[TORQUE]
        self._strained_s = self._strained_s + span_s if abs(duty) > 10 * memory[OVERLOAD_LOAD] else 0.0
        memory[ERRORS] &= ~(BAD_VOLTAGE | TOO_HOT)
        memory[ERRORS] |= OVERLOADED * (self._strained_s > memory[OVERLOAD_TIME] / 100)
        memory[ERRORS] |= BAD_VOLTAGE * (not memory[MIN_VOLTAGE] <= 10 * self.volts <= memory[MAX_VOLTAGE])
        if self.celsius > memory[MAX_CELSIUS]:
            memory[ERRORS], memory[TORQUE] = memory[ERRORS] | TOO_HOT, 0
        self.put(SPEED, int(math.copysign(min(50 * round(abs(speed) / 50), 30_000), speed)))
        self.put(LOAD, -round(min(max(duty, -1000), 1000)), 0x400)
        memory[MOVING] = self.word(SPEED) != 0

    def read(self, address: int, count: int) -> bytes:
        self.put(POSITION, self.position)
        self.memory[VOLTAGE], self.memory[CELSIUS] = round(10 * self.volts), self.celsius
        return bytes(self.memory[address : address + count])

    def write(self, address: int, data: bytes) -> None:
        was_on = self.memory[TORQUE]
        for at, value in enumerate(data, address):
            if ID <= at < POSITION or 80 <= at < 87:
                self.memory[at] = value
            if ID <= at < len(FACTORY) and not self.memory[LOCK]:
                self.eeprom[at] = value
        if self.memory[TORQUE] == 128:
            self.put(OFFSET, max(round(self.shaft) % STEPS - 2048, -2047), 0x800)
            self.eeprom[OFFSET : OFFSET + 2], self.memory[TORQUE] = self.memory[OFFSET : OFFSET + 2], was_on
        self.memory[TORQUE] = self.memory[TORQUE] != 0 or address <= GOAL < address + len(data)

    def reply(self, data: bytes = b"") -> bytes:
        body = [self.memory[ID], len(data) + 2, self.memory[ERRORS], *data]
        return bytes([255, 255, *body, 255 - sum(body) % 256])


class ServoLine:
    def __init__(self, servos: list[Servo]) -> None:
        self.servos = servos
        self.lose = 0  # so many of the next replies never arrive
        self._heard = bytearray()

    def receive(self, data: bytes) -> bytes:
        heard, answer = self._heard, b""
        heard += data
        while len(heard) >= 4:
            if heard[0] != 255 or heard[1] != 255 or heard[2] == 255 or heard[3] < 2:
                del heard[0]
            elif len(heard) < (end := heard[3] + 4):
                break
            else:
                if sum(heard[2:end]) & 255 == 255:
                    answer += self._obey(heard[2], heard[4], bytes(heard[5 : end - 1]))
                del heard[:end]
        return answer

    def pause(self) -> None:
        """Silence on the line ends a packet."""
        self._heard.clear()

    def advance(self, span_s: float) -> None:
        self.pause()
        for servo in self.servos:
            servo.advance(span_s)

    def _obey(self, id_: int, instruction: int, params: bytes) -> bytes:
        if instruction == 1:
            return self._together([servo.reply() for servo in self._with(id_)])
        if len(params) < 2:
            return b""
        address, count, rest = params[0], params[1], params[2:]
        if instruction in (2, 0x82) and count <= 250:
            asked = [self._with(each) for each in (rest if instruction == 0x82 else [id_]) if each != 254]
            return b"".join(
                self._together([it.reply(it.read(address, count)) for it in same]) for same in asked
            )
        if instruction == 3:
            for servo in (written := self._with(id_)):
                servo.write(address, params[1:])
            return b"" if id_ == 254 else self._together([servo.reply() for servo in written])
        if instruction == 0x83:
            for start in range(0, len(rest) - count, count + 1):
                for servo in self._with(rest[start]):
                    servo.write(address, rest[start + 1 : start + 1 + count])
        return b""

    def _with(self, id_: int) -> list[Servo]:
        return [servo for servo in self.servos if servo.listening and id_ in (254, servo.memory[ID])]

    def _together(self, answers: list[bytes]) -> bytes:
        """Of servos that speak at once, any that sends a zero bit pulls the line down."""
        if answers and self.lose:
            self.lose -= 1
            return b""
        if len(answers) < 2:
            return b"".join(answers)
        level = -1
        for answer in answers:
            level &= int.from_bytes(answer)
        return level.to_bytes(len(answers[0]))
