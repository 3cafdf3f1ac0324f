"""The axes of a prediction, and the job's tensors that several stages read."""

from foldline.families.esmfold2.config import ATOM_SLOTS, MAX_MSA_ROWS, Config
from foldline.program.machine import TOKEN_MULTIPLE, Machine

MAX_CHAINS = 512
WINDOW_QUERIES = 32
NAME_LENGTH = 4


class Job:
    def __init__(self, m: Machine, config: Config) -> None:
        self.true_tokens = m.job_axis("tokens", of="token_type", limit=m.max_tokens)
        atoms = m.job_axis("atoms", of="atom_token", limit=ATOM_SLOTS * m.max_tokens)
        self.tokens = m.pad(self.true_tokens, TOKEN_MULTIPLE)
        self.atoms = m.pad(atoms, WINDOW_QUERIES, tiled=True)
        self.chains = m.job_axis("chains", of="chain_tokens", limit=MAX_CHAINS)
        self.msa_rows = m.job_axis("msa_rows", of="msa", limit=MAX_MSA_ROWS)
        self.samples = m.option_axis("samples", default=1, limit=32)

        self.pair_shape = (self.tokens, self.tokens, config.pair_width)
        self.coordinate_shape = (self.samples, self.atoms, 3)

        self.chain_tokens = m.input("chain_tokens", [self.chains], "f32")
        self.token_mask = m.input("token_mask", [self.tokens], "f32")
        self.token_type = m.input("token_type", [self.tokens], "i32")
        self.chain_index = m.input("chain_index", [self.tokens], "i32")
        self.first_atom = m.input("first_atom", [self.tokens], "i32")
        self.atom_count = m.input("atom_count", [self.tokens], "i32")
        self.msa = [
            m.input(name, [self.msa_rows, self.tokens], "i32") for name in ("msa", "msa_deletions")
        ]
        self.atom_mask = m.input("atom_mask", [self.atoms], "f32")
        self.atom_token = m.input("atom_token", [self.atoms], "i32")
        self.atom_features = (
            m.input("atom_position", [self.atoms, 3], "f32"),
            m.input("atom_charge", [self.atoms], "f32"),
            self.atom_mask,
            m.input("atom_element", [self.atoms], "i32"),
            m.input("atom_name", [self.atoms, NAME_LENGTH], "i32"),
            m.input("atom_residue", [self.atoms], "i32"),
        )
