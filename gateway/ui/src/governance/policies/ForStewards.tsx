import { Card, Page } from "../../parts/Page";
import { NotPermitted } from "../../parts/states";

export function ForStewards() {
  return (
    <Page title="Policies">
      <Card>
        <NotPermitted>
          Policies are seen and written by administrators, and by the stewards of the data that they are on. Ask one of
          them if you need access to a dataset.
        </NotPermitted>
      </Card>
    </Page>
  );
}
