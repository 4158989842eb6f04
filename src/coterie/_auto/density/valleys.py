"""Joining the patches of a piece, except across a valley."""

import numpy as np

from coterie._auto.density import constants
from coterie._auto.density.gaussians import Gaussians, Members, whiten
from coterie._auto.density.patches import Patches, neighboring_pairs, pool
from coterie._runtime import inline, kernel

BINS = 20  # Between the two centres.
MARGIN = 14  # Bins beyond each centre.


def link_patches(patches: Patches, weights: np.ndarray, evenness: float, around: float) -> tuple[np.ndarray, np.ndarray]:
    """A spanning tree over the patches, and the evidence for a valley at each link; 1 is just enough for a cut."""
    gaussians, members = patches.gaussians, patches.members
    count, d = gaussians.means.shape
    pairs = neighboring_pairs(patches.leaders, count, 0.0)
    overlaps = np.zeros((count, count))
    _add_overlaps(members, patches.leaders, weights*np.exp(constants.FLUXP*(patches.log_totals-patches.log_totals.max())), np.zeros(len(weights)), overlaps)
    axes = np.ascontiguousarray(np.linalg.eigh(gaussians.covariances)[1][..., -1])
    flatness = 3 - np.minimum(_kurtoses(gaussians.means, members, weights, axes), 3)
    c = constants
    base = c.Z0 + c.ZE * (flatness @ gaussians.masses / gaussians.masses.sum()) + c.ZZ * (around==0) + c.ZN*np.log(d/2)
    return _agglomerate(
        Gaussians(*(part.copy() for part in gaussians)), members, weights, pairs, overlaps[pairs[:, 0], pairs[:, 1]] + 1e-12, flatness,
        np.array([base, c.ZP, c.ZK, 1 + c.EVEN * evenness, c.ZW, c.BEND, c.SHALLOW, c.POOL, c.ZS,c.ZD,c.ZR,c.ZM,c.TMIN,np.log(c.NEST/3.5),c.ZA*np.log(max(around,1))]),
    )


@kernel(allocates=False)
def _add_overlaps(members: Members, leaders: np.ndarray, weights: np.ndarray, top_shares: np.ndarray, overlaps: np.ndarray) -> None:
    for entry in range(len(members.rows)):
        row = members.rows[entry]
        top_shares[row] = max(top_shares[row], members.shares[entry])
    for row in range(len(weights)):
        a, b = leaders[0, row], leaders[1, row]
        overlaps[min(a, b), max(a, b)] += weights[row] * top_shares[row] * (1 - top_shares[row])


@kernel
def _kurtoses(means: np.ndarray, members: Members, weights: np.ndarray, axes: np.ndarray) -> np.ndarray:
    kurtoses = np.zeros(len(means))
    for k in range(len(means)):
        mass, second, fourth = 0.0, 1e-100, 0.0
        for entry in range(members.starts[k], members.starts[k + 1]):
            along, weight = 0.0, members.shares[entry] * weights[members.rows[entry]]
            for a in range(means.shape[1]):
                along += axes[k, a] * (members.columns[a, entry] - means[k, a])
            mass, second, fourth = mass + weight, second + weight * along**2, fourth + weight * along**4
        kurtoses[k] = fourth * mass / second**2
    return kurtoses


@kernel
def valley(groups: Gaussians, a: int, b: int, owners: np.ndarray, members: Members, weights: np.ndarray, taken: np.ndarray, shallow: float) -> float:
    d = groups.means.shape[1]
    within, whitener, direction = np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)
    for i in range(d):
        for j in range(d):
            within[i, j] = groups.covariances[a, i, j] + groups.covariances[b, i, j]
    whiten(within, whitener)
    squared = 0.0
    for i in range(d):
        step = 0.0
        for j in range(d):
            step += whitener[i, j] * (groups.means[b, j] - groups.means[a, j])
        squared += step * step
        for j in range(d):
            direction[j] += step * whitener[i, j]
    if squared < 1.2:
        return 0.0, np.log(np.sqrt(2*squared)/3.5)
    counts, total, squares = np.zeros(BINS + 2 * MARGIN), 1e-9, 1e-9
    for k in range(len(owners)):
        if owners[k] == a or owners[k] == b:
            for entry in range(members.starts[k], members.starts[k + 1]):
                along, row = 0.0, members.rows[entry]
                for j in range(d):
                    along += direction[j] * (members.columns[j, entry] - groups.means[a, j])
                place = along / squared * BINS + MARGIN
                if 0 <= place < BINS + 2 * MARGIN:
                    weight = members.shares[entry] * weights[row]
                    counts[int(place)] += weight
                    total, squares = total + weight, squares + weight * (weight + 2 * taken[row])
                    taken[row] += weight
    for k in range(len(owners)):
        if owners[k] == a or owners[k] == b:
            for entry in range(members.starts[k], members.starts[k + 1]):
                taken[members.rows[entry]] = 0.0
    return deepest_valley(counts, shallow) * np.sqrt(total / squares), np.log(min(np.sqrt(2*squared),8)/3.5)


@kernel
def deepest_valley(counts: np.ndarray, shallow: float) -> float:
    n, best = len(counts), 0.0
    smooth, after = np.zeros(n), np.zeros(n + 1)
    for reach in (2.5, 4.5, 8.0):
        for i in range(n - 1, -1, -1):
            smooth[i] = 0.0
            for j in range(max(i - int(reach), 0), min(i + int(reach) + 1, n)):
                smooth[i] += (1 - ((j - i) / reach) ** 2) * counts[j]
            after[i] = max(after[i + 1], smooth[i])
        before = 0.0
        for i in range(MARGIN + BINS):
            before = max(before, smooth[i])
            if i >= MARGIN:
                best = max(best, np.sqrt(shallow * min(before, after[i])) - np.sqrt(smooth[i]))
    return best * np.sqrt(2 / 0.8)


@kernel
def _agglomerate(groups, members, weights, pairs, overlaps, flatness, c):
    count, n_pairs = len(flatness), len(pairs)
    owners, taken = np.arange(count), np.zeros(len(weights))
    z, dp, dr = np.zeros(n_pairs), np.zeros(n_pairs), np.zeros(n_pairs); nz=np.zeros(count); nf=np.zeros(count)
    links, evidence = np.zeros((count - 1, 2), np.int64), np.zeros(count - 1)
    flat = flatness * groups.masses; first=0;m = groups.masses
    total=m.sum()
    for e in np.argsort(-overlaps):
        a,b=owners[pairs[e,0]],owners[pairs[e,1]]
        if a!=b and valley(groups, a, b, owners, members, weights, taken, c[6])[1]<c[13]:
            links[first,0],links[first,1]=pairs[e,0],pairs[e,1];first+=1;pool(groups,a,b,groups,a);flat[a]+=flat[b];m[b]=0
            for k in range(count):
                if owners[k]==b: owners[k]=a
    ends, live, score = pairs.copy(), np.ones(n_pairs, np.bool_), np.full(n_pairs, -1.0)
    seen=np.full((count,count),-1)
    for e in range(n_pairs):
        a,b=owners[pairs[e,0]],owners[pairs[e,1]];ends[e,0],ends[e,1]=a,b
        if a==b: live[e]=False
        elif seen[a,b]>=0: live[e]=False;overlaps[seen[a,b]]+=overlaps[e]
        else: seen[a,b]=seen[b,a]=e
    for e in range(n_pairs):
      if live[e]:
        z[e], dp[e] = valley(groups, ends[e, 0], ends[e, 1], owners, members, weights, taken, c[6])
        dr[e] = min(abs(groups.heights[ends[e,0]]-groups.heights[ends[e,1]])*2/max(2,groups.means.shape[1]),2.)
        for k in ends[e]:
            if overlaps[e]>nf[k]: nf[k]=overlaps[e];nz[k]=min(z[e],5.)
    zs=(nz*groups.masses).sum()/groups.masses.sum()-1.5
    c[0]+=c[14]*np.log(max(count-first,2)/2)
    flux, pooled, square, best = overlaps.copy(), (z - 1.2) * overlaps ** c[7], overlaps ** (2*c[7]), overlaps.copy()
    sizes, height = np.ones(count), groups.heights * groups.masses
    for step in range(first,count - 1):
        chosen = -1
        while True:
            chosen, top = -1, -np.inf
            for e in range(n_pairs):
                if live[e]:
                    key = -score[e] if score[e] > 1 else flux[e] / np.sqrt(min(m[ends[e, 0]], m[ends[e, 1]]) + 1)
                    if key > top:
                        chosen, top = e, key
            if chosen < 0 or score[chosen] >= 0:
                break
            e, a, b = chosen, ends[chosen, 0], ends[chosen, 1]
            zz = pooled[e] / np.sqrt(square[e]) + 1.2
            if sizes[a] + sizes[b] > 2 and max(height[a] / m[a] - groups.heights[a], height[b] / m[b] - groups.heights[b]) < c[5]:
                zz = max(zz, valley(groups, a, b, owners, members, weights, taken, c[6])[0] - c[4])
            t = c[0] + c[1] * np.log(sizes[a] + sizes[b] - 1) + c[2] * (flat[a] / m[a] + flat[b] / m[b]) / 2 + c[8]*np.log(total/(min(m[a],m[b])+1)/2) - c[9]*dp[e] - c[10]*dr[e] - c[11]*zs
            score[e] = max(zz * c[3] / max(t,c[12]), 0.0)
        if chosen >= 0:
            a, b = ends[chosen, 0], ends[chosen, 1]
            links[step, 0], links[step, 1], evidence[step], live[chosen] = pairs[chosen, 0], pairs[chosen, 1], score[chosen], False
        else:
            top = np.inf
            for i in range(count):
                for j in range(i):
                    if owners[i] != owners[j]:
                        dist = ((groups.means[i] - groups.means[j]) ** 2).sum()
                        if dist < top:
                            top, links[step, 0], links[step, 1] = dist, i, j
            a, b = owners[links[step, 0]], owners[links[step, 1]]
            evidence[step] = valley(groups, a, b, owners, members, weights, taken, c[6])[0] / (c[0] + c[1] * np.log(sizes[a] + sizes[b] - 1))
        pool(groups, a, b, groups, a)
        sizes[a] += sizes[b]; flat[a] += flat[b]; height[a] += height[b]
        slot = np.full(count, -1)
        for k in range(count):
            if owners[k] == b:
                owners[k] = a
        for e in range(n_pairs):
            if live[e]:
                ends[e, 0], ends[e, 1] = owners[ends[e, 0]], owners[ends[e, 1]]
                if ends[e, 0] == a or ends[e, 1] == a:
                    other = ends[e, 0] + ends[e, 1] - a
                    score[e] = -1.0
                    f = slot[other]
                    if f < 0:
                        slot[other] = e
                    else:
                        flux[f] += flux[e]; pooled[f] += pooled[e]; square[f] += square[e]; live[e] = False
                        if best[e] > best[f]:
                            dp[f]=dp[e];dr[f]=dr[e];best[f], pairs[f, 0], pairs[f, 1] = best[e], pairs[e, 0], pairs[e, 1]
    return links, evidence
