"""The axes of a prediction, and the job's tensors that several stages read."""

from foldline.families.boltz2.config import ATOM_SLOTS, Config
from foldline.layers.conditioned import WINDOW_QUERIES
from foldline.program.machine import TOKEN_MULTIPLE, Axis, Machine


class Job:
    def __init__(self, m: Machine, config: Config) -> None:
        tokens = m.job_axis("tokens", of="token_type", limit=m.max_tokens)
        atoms = m.job_axis("atoms", of="atom_token", limit=ATOM_SLOTS * m.max_tokens)
        self.tokens = m.pad(tokens, TOKEN_MULTIPLE)
        self.atoms = m.pad(atoms, WINDOW_QUERIES, tiled=True)
        self.samples = m.option_axis("samples", default=1, limit=32)

        self.single_shape = (self.tokens, config.single_width)
        self.pair_shape = (self.tokens, self.tokens, config.pair_width)
        self.coordinate_shape = (self.samples, self.atoms, 3)
        # Upstream diffuses the last window's padding too, and centres on it with the real atoms.
        self.diffused_shape = (self.samples, Axis(self.atoms.padded, self.atoms.padded), 3)

        self.token_type = m.input("token_type", [self.tokens], "i32")
        self.token_mask = m.input("token_mask", [self.tokens], "f32")
        self.chain_index = m.input("chain_index", [self.tokens], "i32")
        self.cyclic_period = m.input("cyclic_period", [self.tokens], "i32", optional=True)
        self.positions = [
            self.chain_index,
            *(
                m.input(name, [self.tokens], "i32")
                for name in ("residue_index", "token_index", "entity_index", "copy_index")
            ),
            self.cyclic_period,
        ]
        grid = (self.tokens, self.tokens)
        self.restraints = [
            m.input("bond_type", grid, "i32", optional=True),
            m.input("contact_kind", grid, "i32", optional=True),
            m.input("contact_distance", grid, "f32", optional=True),
        ]
        self.first_atom = m.input("first_atom", [self.tokens], "i32")
        self.atom_count = m.input("atom_count", [self.tokens], "i32")
        self.anchor_atom = m.input("anchor_atom", [self.tokens], "i32")
        self.atom_mask = m.input("atom_mask", [self.atoms], "f32")
        self.atom_token = m.input("atom_token", [self.atoms], "i32")
