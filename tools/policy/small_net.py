"""The small policy: for each camera a few convolutions that find keypoints, and then a chunk of actions."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .pytorch import cpu_has_bfloat16

KEYPOINTS, FEATURES, WIDTH, WORDS = 16, 64, 384, 16
HAS_BFLOAT16 = cpu_has_bfloat16()


def _layer(before: int, after: int, size: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Eye(nn.Module):
    """Where things are, by a spatial softmax, and how they look, wherever they are.

    Neither keeps a picture's detail, which makes layouts harder to learn by heart.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(3, 32, 6, 4), _layer(32, 32, 3, 1))
        self.coarse = nn.Sequential(_layer(32, 48, 3, 2), _layer(48, FEATURES, 3, 2))
        self.heat = nn.Conv2d(32, KEYPOINTS, 1)

    def forward(self, image: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=self.training and HAS_BFLOAT16):
            fine = self.fine(image)
            heat, looks = self.heat(fine).float(), self.coarse(fine).float().mean((2, 3))
        rows, columns = (torch.linspace(-1, 1, side) for side in heat.shape[2:])
        places = torch.stack(torch.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)
        keypoints = heat.flatten(2).softmax(-1) @ places
        return torch.cat((3 * keypoints.flatten(1), looks), 1)


class Net(nn.Module):
    """All that is learned. Its state and actions are normalised."""

    def __init__(self, cameras: int, instructions: int, values: int, chunk: int) -> None:
        super().__init__()
        self.eyes = nn.ModuleList(Eye() for _ in range(cameras))
        self.words = nn.Embedding(instructions, WORDS)
        self.entry = nn.Linear(cameras * (2 * KEYPOINTS + FEATURES) + values + WORDS, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(2)
        )
        self.exit = nn.Linear(WIDTH, chunk * values)

    def forward(self, images: Tensor, state: Tensor, instruction: Tensor) -> Tensor:
        sights = []
        for index, eye in enumerate(self.eyes):
            image = images[:, index].permute(0, 3, 1, 2).float()
            # Against each colour's own mean, which takes out the light's brightness and tint.
            mean = image[:, :, ::4, ::4].mean((2, 3), keepdim=True)
            sights.append(eye(image.mul_(1 / (mean + 1)).sub_(1)))
        hidden = self.entry(torch.cat((*sights, state, self.words(instruction)), 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.exit(hidden).unflatten(1, (-1, state.shape[1]))

    def fuse(self) -> None:
        """For export, so that each weight keeps its name."""
        for layer in list(self.eval().modules()):
            if isinstance(layer, nn.Sequential) and isinstance(norm := layer[1], nn.BatchNorm2d):
                convolution = layer[0]
                assert isinstance(convolution, nn.Conv2d)
                layer[0], layer[1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()


class SmallPolicy(nn.Module):
    """From measured to commanded postures, in their own units.

    The net gives each joint's change from where it is, so that what it learns in one place serves in all.
    The fingers' width is absolute: a grip is a setpoint far inside what they hold.
    """

    state_mean: Tensor
    state_scale: Tensor
    relative: Tensor
    action_mean: Tensor
    action_scale: Tensor

    def __init__(self, cameras: int, instructions: int, states: Tensor, chunks: Tensor) -> None:
        super().__init__()
        _, chunk, values = chunks.shape
        self.net = Net(cameras, instructions, values, chunk)
        self.register_buffer("relative", (torch.arange(values) < values - 1).float())
        changes = chunks - self.relative * states[:, None]
        for name, data in (("state", states), ("action", changes)):
            mean = data.mean(0)
            self.register_buffer(f"{name}_mean", mean)
            self.register_buffer(f"{name}_scale", (data - mean).abs().mean(0).clamp(min=1e-3))

    def forward(self, images: Tensor, state: Tensor, instruction: Tensor) -> Tensor:
        changes = self.net(images, (state - self.state_mean) / self.state_scale, instruction)
        return changes * self.action_scale + self.action_mean + self.relative * state[:, None]
