"""The runtime's tables of true surfaces, from a skeleton and the seams in it."""

import numpy as np

from polhode.formulations.contact.seams import Covers, cover_at, joined, pieces
from polhode.formulations.contact.skeleton import Skeleton, components
from polhode.formulations.contact.strips import strips_of_edges, strips_of_patches
from polhode.formulations.contact.trees import ALL_ROUND, forest, runs, starts_of, sums, unit
from polhode.runtime.collision.surfaces import Edge, Patch, Side, Spoke, Summit, Surface
from polhode.symbolic.scalar import Array

_POINTED = (
    1e-14  # The least square of the angle by which a corner's edges leave a plane, or a border's a line.
)
_HALF_SPACE = 1.4  # A spread of normals under this is a convex cone.
_INNER = 0.01  # Of a solid's thickness: so far under its largest triangle lies material.


class Tables:
    """By member: `centers` in the skeleton's axes, the `numbers` of their parts, and what `rules` they follow."""

    def __init__(
        self,
        body: Skeleton,
        covers: Covers,
        centers: Array,
        numbers: Array,
        rules: Array,
        is_plane: Array,
        flush: float,
    ) -> None:
        self._body, self._covers, self._centers, self._flush = body, covers, centers, flush
        self._is_plane = is_plane
        shift = centers[body.patch_member]
        self.patches = Patch.table(
            len(shift),
            normal=body.patch_normal,
            height=body.height - np.vecdot(shift, body.patch_normal),
            member=numbers[body.patch_member],
            shift=shift,
        )
        self.sides = Side.table(0)
        self._add_outlines()
        self._add_veils()
        self._add_sheets(rules)
        self._add_edges()
        largest = np.lexsort((body.area, body.member))[np.cumsum(np.bincount(body.member)) - 1]
        inner = body.corners[largest].mean(axis=1) - _INNER * body.thickness[:, None] * body.normal[largest]
        self.surfaces = Surface.table(
            body.count, is_closed=body.is_closed, thickness=body.thickness, inner=inner - centers
        )
        self._plant()

    def _lines(self, half: Array, shares: Array) -> dict[str, Array]:
        body = self._body
        start = body.start[half] + body.along[half] * (body.length[half] * shares[:, 0])[:, None]
        return {
            "start": start,
            "along": body.along[half],
            "length": body.length[half] * np.diff(shares)[:, 0],
        }

    def _add_sides(self, owner: Array, count: int, **columns: Array) -> tuple[Array, Array]:
        """Gives each owner's first and their count."""
        counts, first = np.bincount(owner, minlength=count), len(self.sides)
        self.sides = np.concatenate(
            [self.sides, Side.table(len(owner), **columns)[np.argsort(owner, kind="stable")]]
        )
        return first + starts_of(counts), counts

    def _add_outlines(self) -> None:
        body = self._body
        half = body.sides[~self._is_plane[body.member[body.sides // 3]]]
        self.patches["first_side"], self.patches["sides"] = self._add_sides(
            body.patch[half // 3],
            len(self.patches),
            start=body.start[half] - self._centers[body.member[half // 3]],
            along=body.along[half],
            length=body.length[half],
            inward=body.wing[half],
            beyond=body.wing[body.twin[half]] * (body.twin[half, None] >= 0),
        )

    def _add_veils(self) -> None:
        body, covers = self._body, self._covers
        both = [joined(body, covers.only(covers.hides & (covers.kept == k)), self._flush) for k in range(2)]
        veils = Covers(*map(np.concatenate, zip(*both, strict=True)))
        half = body.edges[veils.edge]
        hidden = body.halves(half)[np.arange(len(half)), 1 - veils.kept]
        lines = self._lines(half, veils.span - 2 * veils.edge[:, None])
        lines["start"] -= self._centers[body.member[half // 3]]
        self.patches["first_veil"], self.patches["veils"] = self._add_sides(
            body.patch[hidden // 3], len(self.patches), **lines, inward=body.wing[hidden], width=veils.width
        )

    def _add_sheets(self, rules: Array) -> None:
        body, flat, patches = self._body, self._covers.only(self._covers.is_flat), self.patches
        halves = body.halves(body.edges)
        sheet = components(len(patches), body.patch[halves[flat.edge, flat.kept] // 3], body.patch[flat.face])
        counts, order = np.bincount(sheet), np.argsort(sheet, kind="stable")
        first = starts_of(counts)[sheet[order]]
        patches["next"][order] = order[first + (np.arange(len(order)) - first + 1) % counts[sheet[order]]]
        rule = rules[body.patch_member]
        is_one = (counts > 1) & (np.bincount(sheet, rule != rule[order[starts_of(counts)]][sheet]) == 0)
        is_bounded = is_one & (np.bincount(sheet, self._is_plane[body.patch_member]) == 0)
        found = []
        for k in range(2):
            is_side = is_bounded[sheet[body.patch[halves[:, k] // 3]]] & (
                (k == 0) | (halves[:, 0] != halves[:, 1])
            )
            seams = joined(body, flat.only(flat.kept == k), self._flush)
            edge, span = pieces(np.flatnonzero(is_side), seams)
            is_border = cover_at(seams, span.mean(axis=1)) < 0
            found.append((edge[is_border], span[is_border], halves[edge[is_border], k]))
        edge, span, half = map(np.concatenate, zip(*found, strict=True))
        lines = self._lines(body.edges[edge], span - 2 * edge[:, None])
        firsts, borders = self._add_sides(
            sheet[body.patch[half // 3]], len(counts), **lines, inward=body.wing[half]
        )
        patches["first_border"], patches["borders"] = np.where(is_one, firsts, -1)[sheet], borders[sheet]

    def _add_edges(self) -> None:
        """Hollow edges give no points, but they belong to the cones of the corners that they end in."""
        body, covers, flush = self._body, self._covers, self._flush
        gone = joined(body, covers.only(covers.is_gone), flush)
        blunted = [joined(body, covers.only(~covers.is_gone & (covers.kept == k)), flush) for k in range(2)]
        edge, span = pieces(np.flatnonzero(~self._is_plane[body.member[body.edges // 3]]), gone, *blunted)
        is_left = (cover_at(gone, span.mean(axis=1)) < 0) & (
            np.diff(span)[:, 0] * body.length[body.edges[edge]] > flush
        )
        is_left |= (np.diff(span)[:, 0] == 1) & ~np.isin(edge, gone.edge)
        edge, span = edge[is_left], span[is_left]
        half, shares = body.edges[edge], span - 2 * edge[:, None]
        halves, lines, member = body.halves(half), self._lines(half, shares), body.member[half // 3]
        wings, patch, is_cut = body.wing[halves], body.patch[halves // 3], np.isin(member, self._seamed())
        widths = (
            2
            * body.patch_area
            / np.bincount(body.patch[body.sides // 3], body.length[body.sides], len(body.height))
        )
        beside = patch.copy()
        for k, own in enumerate(blunted):
            found = cover_at(own, span.mean(axis=1))
            wings[found >= 0, 1 - k], beside[found >= 0] = own.wing[found[found >= 0]], -1
        ends = np.stack([lines["start"], lines["start"] + lines["along"] * lines["length"][:, None]], axis=1)
        vertices = np.column_stack([body.faces.ravel()[half], np.roll(body.faces, -1, axis=1).ravel()[half]])
        nodes = self._nodes(vertices, ends, is_cut, member)
        is_true = body.stands_out(half)
        outward = unit(-wings.sum(axis=1))
        spread = np.sqrt(np.maximum(2 - np.linalg.norm(wings[:, 0] - wings[:, 1], axis=1), 0)) + 1e-7
        ends -= self._centers[member, None]
        lines["start"] = ends[:, 0]
        count = int(is_true.sum())
        self.edges = Edge.table(
            count,
            **{name: column[is_true] for name, column in lines.items()},
            summit=np.arange(count),
            left=beside[is_true, 0],
            right=beside[is_true, 1],
        )
        self.summits = Summit.table(count, outward=outward[is_true], first=2 * np.arange(count), count=2)
        self.spokes = Spoke.table(
            2 * count, direction=wings[is_true].reshape(-1, 3), length=widths[patch[is_true]].ravel()
        )
        self._edge_member, self._edge_ends, self._edge_spread = (
            member[is_true],
            ends[is_true],
            spread[is_true],
        )
        self._add_tips(nodes, lines, is_true)

    def _seamed(self) -> Array:
        body, covers = self._body, self._covers
        return np.union1d(body.member[body.edges[covers.edge] // 3], body.member[covers.face])

    def _nodes(self, vertices: Array, ends: Array, is_cut: Array, member: Array) -> Array:
        """By edge, a number for each end. Those of seamed parts are told by where they lie."""
        from scipy.spatial import KDTree

        if is_cut.any():
            places = np.column_stack(
                [ends[is_cut].reshape(-1, 3), np.repeat(self._family(member[is_cut]), 2)]
            )
            near = KDTree(places).query_pairs(4 * self._flush, output_type="ndarray")
            vertices[is_cut] = len(self._body.vertices) + components(len(places), *near.T).reshape(-1, 2)
        return np.unique(vertices, return_inverse=True)[1].reshape(-1, 2)

    def _family(self, member: Array) -> Array:
        """A coordinate that keeps apart the members which no seams join."""
        body, covers = self._body, self._covers
        family = components(body.count, body.member[body.edges[covers.edge] // 3], body.member[covers.face])
        return 8 * self._flush * family[member]

    def _add_tips(self, nodes: Array, lines: dict[str, Array], is_true: Array) -> None:
        """A corner stands out if its true edges leave every plane; on an open mesh, if they leave every line."""
        count, edges, member = nodes.max(initial=-1) + 1, self.edges, self._edge_member
        spokes = np.stack([lines["along"], -lines["along"]], axis=1)
        own, along = nodes[is_true].ravel(), spokes[is_true].reshape(-1, 3)
        second = sums((along[:, :, None] * along[:, None]).reshape(-1, 9), own, count).reshape(-1, 3, 3)
        is_open = np.bincount(own, np.repeat(~self._body.is_closed[member], 2), count) > 0
        is_tip = np.linalg.eigvalsh(second)[np.arange(count), 1 * is_open] > _POINTED
        facings = np.repeat(self.summits["outward"], 2, axis=0)
        outward = unit(sums(facings, own, count))
        spread = np.zeros(count)
        np.maximum.at(
            spread, own, np.linalg.norm(facings - outward[own], axis=1) + np.repeat(self._edge_spread, 2)
        )
        spread[spread > _HALF_SPACE] = ALL_ROUND
        found, end = np.unique(own, return_index=True)
        tips, end = found[is_tip[found]], end[is_tip[found]]
        numbers = np.full(2 * len(edges), -1)
        numbers[end] = len(edges) + np.arange(len(tips))
        edges["first_tip"], edges["last_tip"] = numbers.reshape(-1, 2).T
        np.maximum.at(
            self._edge_spread, end // 2, np.linalg.norm(outward[tips] - facings[end], axis=1) + spread[tips]
        )
        counts, order = np.bincount(nodes.ravel(), minlength=count), np.argsort(nodes.ravel(), kind="stable")
        order = order[runs(starts_of(counts)[tips], counts[tips])]
        summits = Summit.table(
            len(tips),
            position=self._edge_ends.reshape(-1, 3)[end],
            outward=np.where(is_open[:, None], unit(-sums(along, own, count)), outward)[tips],
            first=len(self.spokes) + starts_of(counts[tips]),
            count=counts[tips],
        )
        self.summits = np.concatenate([self.summits, summits])
        more = Spoke.table(
            len(order), direction=spokes.reshape(-1, 3)[order], length=lines["length"][order // 2]
        )
        self.spokes = np.concatenate([self.spokes, more])

    def _plant(self) -> None:
        body, patches, edges = self._body, self.patches, self.edges
        real = np.flatnonzero(patches["sides"])
        sides = self.sides[runs(patches["first_side"][real], patches["sides"][real])]
        member = body.patch_member[real]
        of_patches, roots = forest(
            member,
            body.count,
            np.stack(
                [sides["start"], sides["start"] + sides["along"] * sides["length"][:, None]], axis=1
            ).reshape(-1, 3),
            2 * patches["sides"][real],
            patches["normal"][real],
            ALL_ROUND * ~body.is_closed[member],
        )
        of_patches["first"], self.surfaces["patch_root"] = real[of_patches["first"]], roots
        more, sides = strips_of_patches(of_patches, patches, body.patch_area, len(self.sides), self._flush)
        self.patches, self.sides = np.concatenate([patches, more]), np.concatenate([self.sides, sides])
        of_edges, roots = forest(
            self._edge_member,
            body.count,
            self._edge_ends.reshape(-1, 3),
            np.full(len(edges), 2),
            self.summits["outward"][: len(edges)],
            self._edge_spread,
        )
        self.edges = np.concatenate(
            [edges, strips_of_edges(of_edges, edges, self.summits, patches, self._flush)]
        )
        self.surfaces["edge_root"] = np.where(roots < 0, -1, roots + len(of_patches))
        self.surfaces["patch"] = -1
        planes = np.flatnonzero(self._is_plane[body.patch_member])
        self.surfaces["patch"][body.patch_member[planes]] = planes
        self.boughs = np.concatenate([of_patches, of_edges])
