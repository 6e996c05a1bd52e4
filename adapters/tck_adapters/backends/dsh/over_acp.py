"""dsh over ACP. The protocol shows no children, so they are read from dsh's stored sessions."""

from tck_adapters.backends.acp.adapter import AcpAgent
from tck_adapters.backends.dsh.lineage import stored_lineage
from tck_adapters.contract.lineage import LineageFact


class DshAcp(AcpAgent):
    def read_lineage(self) -> tuple[LineageFact, ...]:
        return tuple(stored_lineage(self.setup.home))
