"""What a lidar makes of a mesh: rays that pass glass and leaves, echoes that scatter, and weak ones that are lost."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pointsight.errors import needs_extra
from pointsight.geometry.arrays import Floats, Ints
from pointsight.simulation.meshes import Mesh

LAYERS = 5  # porous surfaces that a ray may pass
CLUMP = 0.22  # metres: the grain of foliage, grass and stains


@dataclass(frozen=True)
class Hits:
    """One entry for each ray that met a surface, in the rays' order."""

    ray: Ints
    face: Ints
    distance: Floats  # metres
    slant: Floats  # cosine of the angle to the face's normal
    weights: Floats  # (N, 2) the weights of the face's second and third corner at the spot
    clump: Floats  # 0–1, the same for neighbouring spots in the world


def cast(mesh: Mesh, origins: Floats, directions: Floats, rng: np.random.Generator) -> Hits:
    """Follow rays until a surface stops them. `origins` is one point or one for each ray."""
    with needs_extra("Simulating a lidar", "simulate"):
        from open3d.t.geometry import RaycastingScene
    scene = RaycastingScene(nthreads=1)
    scene.add_triangles(mesh.vertices, mesh.faces)
    count = len(directions)
    rays = np.empty((count, 6), np.float32)
    rays[:, :3], rays[:, 3:] = origins, directions
    porosity = np.ascontiguousarray(mesh.surfaces[:, 2])
    face = np.full(count, -1)
    distance, slant, clump = np.zeros((3, count), np.float32)
    weights, live = np.zeros((count, 2), np.float32), np.arange(count)
    for layer in range(LAYERS):
        if not len(live):
            break
        found = {key: value.numpy() for key, value in scene.cast_rays(rays, nthreads=1).items()}
        met = np.flatnonzero(np.isfinite(found["t_hit"]))
        live, rays, step, faces = live[met], rays.take(met, 0), found["t_hit"][met], found["primitive_ids"][met]
        distance[live] += step
        spots = [rays[:, axis] + step * rays[:, axis + 3] for axis in range(3)]
        grain = _clumps(spots, layer)
        clump[live], weights[live] = grain, found["primitive_uvs"].take(met, 0)
        slant[live] = np.abs(np.einsum("ij,ij->i", found["primitive_normals"].take(met, 0), rays[:, 3:]))
        # Foliage has gaps that neighbouring rays share; a sum modulo 1 keeps the chance uniform.
        passes = (grain + 0.25 * rng.random(len(live), np.float32)) % 1 < porosity[faces]
        face[live[~passes]] = faces[~passes]
        live, rays = live[passes], rays[passes]
        rays[:, :3] += (step[passes, None] + 0.002) * rays[:, 3:]
        distance[live] += 0.002
    ray = np.flatnonzero(face >= 0)
    return Hits(ray, face[ray], distance[ray], slant[ray], weights.take(ray, 0), clump[ray])


def echo(mesh: Mesh, hits: Hits, reach: float, noise: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The measured range of each hit, NaN where it is too weak, and its brightness, about 0–1."""
    reflectivity, gloss, _, depth, nap, _ = np.ascontiguousarray(mesh.surfaces.T).take(hits.face, 1)
    jitter, fade, speckle = rng.standard_normal((3, len(hits.ray)), np.float32)
    luck, clump, slant = rng.random(len(hits.ray), np.float32), hits.clump, np.maximum(hits.slant, 0.01)
    into_leaves = depth * (2.2 * np.square(luck * luck * luck) + clump * 7 % 1 - 0.6)
    up_the_grass = np.minimum(nap * luck * (0.2 + 0.7 * clump) / slant, 0.2 * luck * hits.distance)
    measured = hits.distance + into_leaves - up_the_grass + noise * jitter
    brightness = reflectivity * (1 - gloss + gloss * slant**3) * (0.88 + 0.24 * clump)
    facing = np.maximum(slant, np.minimum(3 * (depth + nap), 0.6) * (gloss == 0))  # leaves and grass face every way
    signal = brightness * facing**0.6 * np.exp(0.55 * fade - 2.2 * gloss * (clump * 13 % 1)) * reach**2
    measured[signal < np.maximum(hits.distance, 9) ** 2] = np.nan  # close by, the receiver's gain is held down
    return measured, brightness * (1 + speckle * (0.1 + np.minimum(2 * depth, 0.25)))


def _clumps(spots: list[Floats], salt: int) -> Floats:
    x, y, z = (np.floor(axis * (1 / CLUMP)).astype(np.int32) for axis in spots)
    return _noise_table()[(x * 1619 + y * 31337 + z * 6971 + salt * 1013) & 0xFFFF]


@cache
def _noise_table() -> Floats:
    return np.random.default_rng(0).random(1 << 16, np.float32)
